// Computes common subexpressions once, and drops ops that no output needs.

#include <unordered_map>

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {

void remove_duplicates(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  std::unordered_map<std::string, ir::NodeId> seen;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    const auto [first, is_new] = seen.try_emplace(cat(node.inputs, signature_of(graph, node)), id);
    if (!is_new) rewriter.replace_node(id, graph.node(first->second).outputs);
  }
  rewriter.sweep();
}

}  // namespace tenon::passes
