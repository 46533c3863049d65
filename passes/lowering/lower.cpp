// Replaces each spec op with internal ops, by a table from kind to handler.

#include <map>

#include "interface/text.hpp"
#include "passes/lowering/handlers.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace lowering {

Operand Site::on_channels(Formula& formula, ValueId vector) const {
  return formula.input(
      out.reshape(vector, channel_shape(attributes, rank(0), out[vector].elements())));
}

Handler handler_for(OpKind kind) {
  static const std::map<OpKind, Handler> table = [] {
    std::map<OpKind, Handler> rows;
    for (const auto family : families)
      for (const Row& row : family()) rows.emplace(row.kind, row.handler);
    return rows;
  }();
  const auto found = table.find(kind);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace lowering

void lower(Compilation& compilation) {
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : compilation.graph.schedule()) {
    const ir::Node& node = compilation.graph.node(id);
    const auto* spec = node.as<ir::Spec>();
    if (spec == nullptr) continue;
    const lowering::Handler handler = lowering::handler_for(spec->kind);
    if (handler == nullptr) fail(Status::unsupported, "only the framework can run ", spec->kind);
    rewriter.set_origins(node.origins);
    rewriter.replace_node(id, handler({rewriter, node, spec->attributes}));
  }
  rewriter.sweep();
}

}  // namespace tenon::passes
