// Runs matmuls that share their input as one, such as the three projections of attention. Their
// constant weights are joined once, and each result is a slice of the whole.

#include <algorithm>

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using ir::NodeId;
using ir::ValueId;

// Equal for matmuls that can be merged, and empty for one that cannot.
std::string family_of(const ir::Graph& graph, const ir::Node& node) {
  const auto* matmul = node.as<ir::Matmul>();
  if (matmul == nullptr || matmul->post.reads(ir::Operand::Kind::coordinate)) return {};
  const ir::Value& result = graph.output_of(node);
  if (result.is_output() || result.constant || graph.input_of(node, 1).rank() != 2) return {};
  std::string family = cat(node.inputs[0], print(node.op), result.type);
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const ir::Value& operand = graph.input_of(node, i);
    if (!operand.constant || (i > 1 && operand.shape != Dims{result.shape.back()})) return {};
    family += cat(" ", operand.type);
  }
  return family;
}

ValueId join_columns(ir::Rewriter& out, const std::vector<NodeId>& siblings, size_t input) {
  std::vector<ValueId> parts;
  for (const NodeId id : siblings) parts.push_back(out.graph().node(id).inputs[input]);
  ir::TensorType whole = out[parts[0]];
  for (const ValueId part : std::span(parts).subspan(1))
    whole.shape.back() += out[part].shape.back();
  return out.add(ir::Concat{rank_of(whole.shape) - 1}, parts, whole);
}

void merge(ir::Rewriter& out, const std::vector<NodeId>& siblings) {
  const ir::Graph& graph = out.graph();
  const ir::Node& first = graph.node(siblings[0]);
  out.inherit_origins(siblings);
  std::vector<ValueId> inputs{first.inputs[0]};
  while (inputs.size() < first.inputs.size())
    inputs.push_back(join_columns(out, siblings, inputs.size()));
  ir::TensorType type = graph.output_of(first);
  type.shape.back() = out[inputs[1]].shape.back();
  const ValueId whole = out.add(first.op, inputs, type);

  int64_t start = 0;
  for (const NodeId id : siblings) {
    const ir::Value& result = graph.output_of(graph.node(id));
    out.set_origins(graph.node(id).origins);
    out.replace_node(id, {out.add(ir::Slice{result.rank() - 1, start}, {whole}, result)});
    start += result.shape.back();
  }
}

}  // namespace

void merge_siblings(Compilation& compilation) {
  std::map<std::string, std::vector<NodeId>> families;
  for (const NodeId id : compilation.graph.schedule())
    if (std::string family = family_of(compilation.graph, compilation.graph.node(id));
        !family.empty())
      families[std::move(family)].push_back(id);
  ir::Rewriter rewriter(compilation.graph);
  for (const auto& [family, siblings] : families)
    if (siblings.size() > 1) merge(rewriter, siblings);
}

}  // namespace tenon::passes
