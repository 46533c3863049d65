#include "integrations/dnnl/dump.hpp"

#include <atomic>
#include <cstring>
#include <fstream>

#include "integrations/dnnl/boundary.hpp"
#include "tenon/json.hpp"

namespace tenon::drop_in {
namespace {

std::atomic<unsigned>& dump_modes() {
  static std::atomic<unsigned> modes = [] {
    unsigned chosen = dnnl_graph_dump_mode_none;
    for (const std::string& mode : setting("GRAPH_DUMP")) {
      if (mode == "graph") chosen |= dnnl_graph_dump_mode_graph;
      if (mode == "subgraph") chosen |= dnnl_graph_dump_mode_subgraph;
    }
    return chosen;
  }();
  return modes;
}

void dump(dnnl_graph_dump_mode_t mode, size_t id, const std::string& suffix, const auto& text) {
  if ((dump_modes() & mode) == 0) return;
  guarded([&] { std::ofstream("graph-" + std::to_string(id) + suffix + ".json") << text(); });
}

}  // namespace

void dump_graph(size_t id, const Graph& graph) {
  dump(dnnl_graph_dump_mode_graph, id, "", [&] { return to_json(graph); });
}

void dump_partitioning(size_t id, const Graph& graph,
                       std::span<const std::shared_ptr<const ClientPartition>> partitions) {
  dump(dnnl_graph_dump_mode_graph, id, "-partitioning", [&] {
    std::map<Id, Placement> placements;
    for (const auto& partition : partitions)
      for (const Op& op : partition->ours.ops())
        placements[op.id] = {partition->id, partition->supported()};
    return to_json(graph, placements);
  });
}

void dump_subgraph(const ClientPartition& partition, const std::vector<LogicalTensor>& ports,
                   size_t hash) {
  dump(dnnl_graph_dump_mode_subgraph, partition.id, "-" + std::to_string(hash),
       [&] { return to_json(partition.ours.as_graph(ports)); });
}

}  // namespace tenon::drop_in

dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes) {
  using namespace tenon::drop_in;
  return guarded([&] {
    constexpr unsigned known = dnnl_graph_dump_mode_graph | dnnl_graph_dump_mode_subgraph;
    // C lets a caller pass any number, which C++ may not read as the enumeration.
    unsigned bits = 0;
    std::memcpy(&bits, &modes, sizeof bits);
    require((bits & ~known) == 0, "there is no such dump mode");
    dump_modes() = bits;
  });
}
