// Merges a program with a consumer even though its result has other users, as a residual sum and
// the norm after it. The merged program writes both, in one pass over memory.

#include <algorithm>

#include "passes/merging.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

// Whether the consumer may need the producer by way of a third node, which merging would make a
// cycle of. A search that gets long gives up and says yes.
bool may_have_detour(const ir::Graph& graph, ir::NodeId producer, ir::NodeId consumer) {
  constexpr size_t most_nodes = 64;
  std::set<ir::NodeId> seen;
  for (std::vector<ir::NodeId> open{consumer}; !open.empty();) {
    const ir::NodeId id = open.back();
    open.pop_back();
    for (const ir::ValueId input : graph.node(id).inputs) {
      const ir::NodeId source = graph.value(input).producer;
      if (source == producer && id != consumer) return true;
      if (source != ir::no_node && source != producer && seen.insert(source).second)
        open.push_back(source);
    }
    if (seen.size() > most_nodes) return true;
  }
  return false;
}

std::optional<ir::NodeId> mergeable_producer(const ir::Graph& graph, ir::NodeId consumer) {
  for (const ir::ValueId input : graph.node(consumer).inputs) {
    const ir::Node* producer = graph.producer_of(input);
    if (producer != nullptr && producer->as<ir::Eltwise>() != nullptr &&
        obstacle_to_merging(graph, *producer, graph.node(consumer)).empty() &&
        !may_have_detour(graph, graph.value(input).producer, consumer))
      return graph.value(input).producer;
  }
  return std::nullopt;
}

}  // namespace

void fuse_outputs(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  for (ir::NodeId consumer : graph.schedule()) {
    if (graph.node(consumer).erased || graph.node(consumer).as<ir::Eltwise>() == nullptr) continue;
    while (const auto producer = mergeable_producer(graph, consumer)) {
      rewriter.inherit_origins(std::array{*producer, consumer});
      const std::vector<ir::ValueId> merged = merge_eltwise(rewriter, *producer, consumer);
      rewriter.replace_node(std::exchange(consumer, graph.value(merged[0]).producer), merged);
    }
  }
}

}  // namespace tenon::passes
