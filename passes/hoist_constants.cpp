// Marks the ops that depend on constants alone, so that they run once and not on every call.

#include <algorithm>

#include "backend/views.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {

void hoist_constants(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  // These are written into the caller's memory, which is new on each call.
  std::set<ir::NodeId> writers;
  const ir::Storages storages(graph);
  for (const ir::Port& port : graph.outputs())
    writers.insert(graph.value(storages.of(port.value)).producer);

  const auto is_ready = [&](ir::ValueId id) {
    const ir::Node* producer = graph.producer_of(id);
    return producer != nullptr ? producer->hoisted : graph.value(id).constant;
  };
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    // A value that became constant only through a rewrite of its inputs has been laid out as a
    // variable, perhaps inside a concat's result.
    const bool constant =
        graph.output_of(node).constant && std::ranges::all_of(node.inputs, is_ready);
    if (constant && !writers.contains(id)) rewriter.hoist(id);
  }
}

}  // namespace tenon::passes
