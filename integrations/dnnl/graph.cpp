#include <atomic>
#include <cstdlib>
#include <unordered_map>
#include <unordered_set>

#include "integrations/dnnl/boundary.hpp"
#include "integrations/dnnl/dump.hpp"
#include "integrations/dnnl/enums.hpp"
#include "integrations/dnnl/op.hpp"
#include "integrations/dnnl/partition.hpp"

using namespace tenon;
using namespace tenon::drop_in;

namespace {

// Graphs and partitions draw from one series.
size_t next_id() {
  static std::atomic<size_t> next = 100000;
  return next++;
}

FpMath fpmath_from(dnnl_fpmath_mode_t mode) {
  const std::optional<FpMath> fpmath = fpmath_modes.ours(mode);
  require(fpmath.has_value(), "there is no such fpmath mode");
  return *fpmath;
}

dnnl_fpmath_mode_t default_fpmath() {
  dnnl_fpmath_mode_t mode = dnnl_fpmath_mode_strict;
  dnnl_get_default_fpmath_mode(&mode);
  return mode;
}

}  // namespace

struct dnnl_graph_graph {
  dnnl_graph_graph(dnnl_engine_kind_t engine_kind, dnnl_fpmath_mode_t mode)
      : conditions{engine_kind, fpmath_from(mode)} {}

  void require_open() const {
    require(!finalized, "the graph is already finalized", Status::invalid_graph);
  }

  void add(const dnnl_graph_op& op) {
    require_open();
    if (op_ids.contains(op.id)) return;
    ops.push_back(op.validated());
    op_ids.insert(op.id);
    for (const Description& input : op.inputs) descriptions.emplace(input.id, input);
    for (const Description& output : op.outputs) descriptions.insert_or_assign(output.id, output);
  }

  void finalize() {
    if (finalized) return;
    Graph graph = conditions.empty_graph();
    for (const Op& op : ops) graph.add(op);
    graph.running_order();  // Refuses a cycle.
    finalized = std::move(graph);
    ops.clear();
  }

  void filter(dnnl_graph_partition_policy_t policy) {
    require(finalized.has_value(), "the graph is not finalized", Status::invalid_graph);
    const char* options = std::getenv("TENON_OPTIONS");
    conditions.options = options == nullptr ? "" : options;
    partitions.clear();
    if (policy == dnnl_graph_partition_policy_fusion) {
      for (const Partition& part : partition(*finalized)) partitions.push_back(adopt(part));
      return;
    }
    // Each op is a graph of its own, so that no policy in TENON_OPTIONS can join two.
    for (const size_t index : finalized->running_order()) {
      Graph single = conditions.empty_graph();
      single.add(finalized->ops()[index]);
      partitions.push_back(adopt(partition(single).front()));
    }
  }

  std::shared_ptr<const ClientPartition> adopt(const Partition& part) const {
    ClientPartition result{next_id(), part, conditions};
    std::unordered_set<Id> inputs;
    for (const LogicalTensor& input : part.inputs()) inputs.insert(input.id);
    for (const Op& op : part.ops())
      for (const LogicalTensor& input : op.inputs)
        if (inputs.contains(input.id)) result.inputs.push_back(descriptions.at(input.id));
    for (const LogicalTensor& output : part.outputs())
      result.outputs.push_back(descriptions.at(output.id));
    return std::make_shared<ClientPartition>(std::move(result));
  }

  size_t id = next_id();
  Conditions conditions;
  std::vector<Op> ops;
  std::unordered_set<Id> op_ids;
  std::unordered_map<Id, Description> descriptions;
  std::optional<Graph> finalized;
  std::vector<std::shared_ptr<const ClientPartition>> partitions;
};

dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t* result, dnnl_engine_kind_t engine_kind) {
  return dnnl_graph_graph_create_with_fpmath_mode(result, engine_kind, default_fpmath());
}

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t* result,
                                                       dnnl_engine_kind_t engine_kind,
                                                       dnnl_fpmath_mode_t mode) {
  return guarded([&] {
    need(result);
    *result = new dnnl_graph_graph(engine_kind, mode);
  });
}

dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph) { return destroy(graph); }

dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode,
                                               int apply_to_int) {
  return guarded([&] {
    need(graph).require_open();
    graph->conditions.fpmath = fpmath_from(mode);
    graph->conditions.fpmath_applies_to_int = apply_to_int != 0;
  });
}

dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t* mode,
                                               int* apply_to_int) {
  return guarded([&] {
    need(graph).require_open();
    if (mode != nullptr) *mode = fpmath_modes.theirs(graph->conditions.fpmath);
    if (apply_to_int != nullptr) *apply_to_int = graph->conditions.fpmath_applies_to_int ? 1 : 0;
  });
}

dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op) {
  return guarded([&] { need(graph).add(need(op)); });
}

dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph) {
  return guarded([&] { need(graph).finalize(); });
}

dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t* finalized) {
  return guarded([&] { need(finalized) = need(graph).finalized ? 1 : 0; });
}

dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                      dnnl_graph_partition_policy_t policy) {
  return guarded([&] {
    need(graph, Status::invalid_graph).filter(policy);
    dump_graph(graph->id, *graph->finalized);
  });
}

dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph, size_t* count) {
  return guarded([&] { need(count) = need(graph, Status::invalid_graph).partitions.size(); });
}

dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t count,
                                              dnnl_graph_partition_t* result) {
  return guarded([&] {
    need(result, Status::invalid_graph);
    require(count > 0 && count <= need(graph, Status::invalid_graph).partitions.size(),
            "the count is not that of the graph's partitions", Status::invalid_graph);
    for (size_t i = 0; i < count; ++i) result[i] = new dnnl_graph_partition{graph->partitions[i]};
    dump_partitioning(graph->id, *graph->finalized, graph->partitions);
  });
}

dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t* result,
                                                  const_dnnl_graph_op_t op,
                                                  dnnl_engine_kind_t engine_kind) {
  return guarded([&] {
    need(result);
    dnnl_graph_graph graph(engine_kind, default_fpmath());
    graph.add(need(op));
    graph.finalize();
    graph.filter(dnnl_graph_partition_policy_debug);
    *result = new dnnl_graph_partition{graph.partitions.at(0)};
  });
}
