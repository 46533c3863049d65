// Computes common subexpressions once, and drops ops that no output needs.

#include <map>

#include "backend/text_form.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

// Ops of one kind with the same inputs.
struct Rivals {
  ir::NodeId first;
  std::map<std::string, ir::NodeId> by_signature = {};
};

}  // namespace

void remove_duplicates(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  // Signatures are slow to write, and few ops share their kind and inputs with another.
  std::map<std::pair<size_t, std::vector<ir::ValueId>>, Rivals> seen;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    const auto [entry, is_new] = seen.try_emplace({node.op.index(), node.inputs}, id);
    if (is_new) continue;
    auto& [first, by_signature] = entry->second;
    if (by_signature.empty()) by_signature.emplace(signature_of(graph, graph.node(first)), first);
    const ir::NodeId original =
        by_signature.try_emplace(signature_of(graph, node), id).first->second;
    if (original != id) rewriter.replace_node(id, graph.node(original).outputs);
  }
  rewriter.sweep();
}

}  // namespace tenon::passes
