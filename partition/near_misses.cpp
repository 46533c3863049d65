#include "partition/near_misses.hpp"

#include <algorithm>

#include "backend/import.hpp"
#include "passes/merging.hpp"
#include "patterns/fusions.hpp"
#include "patterns/matcher.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon {
namespace {

using enum OpKind;
using ir::NodeId;
using ir::ValueId;

// Spec ops, with the graph of their connections. Node i is op i.
struct Structure {
  explicit Structure(std::span<const Op> ops) : ops(ops), graph(ir::import_structure(ops)) {}

  NearMiss miss(ValueId value, NodeId consumer, std::string_view reason) const {
    const NodeId producer = graph.value(value).producer;
    const std::vector<ValueId>& outputs = graph.node(producer).outputs;
    const size_t port = std::ranges::find(outputs, value) - outputs.begin();
    return {ops[producer].id, ops[consumer].id, ops[producer].outputs[port].id, reason};
  }

  std::span<const Op> ops;
  ir::Graph graph;
};

bool takes_post_ops(const ir::Node& node) {
  return !patterns::is_spec<StaticReshape, StaticTranspose, Reorder, Concat, Dequantize,
                            DynamicDequantize, Wildcard>(node);
}

std::optional<NearMiss> missed_attention(const Structure& spec, NodeId root) {
  const auto all = patterns::fusions();
  const auto attention = std::ranges::find(all, "attention", &patterns::Fusion::name);
  patterns::Mismatch mismatch;
  if (spec.ops[root].kind != MatMul ||
      match(attention->pattern, spec.graph, root, {.mismatch = &mismatch}) ||
      mismatch.reason.empty())
    return std::nullopt;
  return spec.miss(mismatch.value, root, mismatch.reason);
}

std::string_view why_apart(const ir::Value& value, NodeId consumer, Policy policy) {
  if (policy == Policy::debug) return "crosses partitions, as the policy is debug";
  if (!value.used_only_by(consumer)) return "has another user";
  return policy == Policy::fusion ? "crosses partitions, as no enabled pattern holds both ops"
                                  : "crosses partitions, as the framework runs an op between them";
}

std::string_view why_unmerged(const ir::Graph& graph, ValueId id, NodeId consumer) {
  const ir::Value& value = graph.value(id);
  const std::string_view obstacle =
      passes::obstacle_to_merging(graph, graph.node(value.producer), graph.node(consumer));
  if (!obstacle.empty()) return obstacle;
  if (value.is_output()) return "is an output of the partition";
  if (!value.used_only_by(consumer)) return "has another user";
  return "is taken by no enabled rule";
}

// The edge into a pointwise spec op that an edge between two fused nodes stands for.
std::optional<NearMiss> as_spec_edge(const Structure& spec, const ir::Node& from,
                                     const ir::Node& to, std::string_view reason) {
  const auto holds = [&](const ir::Node& node, NodeId op) {
    return op != ir::no_node && std::ranges::contains(node.origins, spec.ops[op].id);
  };
  for (NodeId op = 0; op < spec.graph.node_count(); ++op) {
    if (!holds(to, op) || holds(from, op) || !patterns::is_pointwise(spec.graph.node(op))) continue;
    for (const ValueId input : spec.graph.node(op).inputs)
      if (const NodeId source = spec.graph.value(input).producer;
          holds(from, source) && !holds(to, source))
        return spec.miss(input, op, reason);
  }
  return std::nullopt;
}

}  // namespace

std::vector<NearMiss> misses_of_patterns(std::span<const Partition> partitions, Policy policy) {
  std::vector<Op> ops;
  std::vector<const Partition*> owners;
  for (const Partition& part : partitions) {
    ops.append_range(part.ops());
    owners.resize(ops.size(), &part);
  }
  const Structure spec(ops);
  std::vector<NearMiss> misses;
  for (NodeId id = 0; id < spec.graph.node_count(); ++id) {
    if (const auto miss = missed_attention(spec, id)) misses.push_back(*miss);
    const ir::Node& node = spec.graph.node(id);
    const auto is_from_own_partition = [&](ValueId input) {
      const NodeId producer = spec.graph.value(input).producer;
      return producer != ir::no_node && owners[producer] == owners[id];
    };
    if (!patterns::is_pointwise(node) || std::ranges::any_of(node.inputs, is_from_own_partition))
      continue;
    for (const ValueId input : std::set(node.inputs.begin(), node.inputs.end())) {
      const ir::Value& value = spec.graph.value(input);
      if (value.producer != ir::no_node && !value.constant &&
          takes_post_ops(spec.graph.node(value.producer)))
        misses.push_back(spec.miss(input, id, why_apart(value, id, policy)));
    }
  }
  return misses;
}

std::vector<NearMiss> misses_of_passes(const Partition& partition, const ir::Graph& fused) {
  const Structure spec(partition.ops());
  std::vector<NearMiss> misses;
  for (const NodeId id : fused.schedule()) {
    const ir::Node& node = fused.node(id);
    if (node.as<ir::Eltwise>() == nullptr) continue;
    for (const ValueId input : node.inputs) {
      const ir::Node* producer = fused.producer_of(input);
      if (producer == nullptr || fused.value(input).constant ||
          (producer->as<ir::Eltwise>() == nullptr && ir::epilogue_of(producer->op) == nullptr))
        continue;
      if (const auto miss = as_spec_edge(spec, *producer, node, why_unmerged(fused, input, id)))
        misses.push_back(*miss);
    }
  }
  return misses;
}

}  // namespace tenon
