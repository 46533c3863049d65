// Frameworks repeat each head of keys and values for all the heads of queries that use it.
// Attention can broadcast them instead, and then reads each once.

#include <algorithm>

#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using ir::Attention;
using ir::ValueId;
using patterns::is;

// The [batch, heads, 1, length, width] of which `id` is [batch, heads * copies, length, width].
std::optional<ValueId> before_repeating(const ir::Graph& graph, ValueId id) {
  const ir::Node* reshape = graph.producer_of(id);
  const ir::Node* copy = reshape != nullptr && is<ir::Reshape>(*reshape)
                             ? graph.producer_of(reshape->inputs[0])
                             : nullptr;
  if (copy == nullptr || !patterns::computes(*copy, ir::Fn::copy) || copy->inputs.size() != 1)
    return std::nullopt;
  const ir::Value& source = graph.input_of(*copy, 0);
  const Dims& apart = graph.output_of(*copy).shape;
  const bool fits =
      apart.size() == 5 && source.type == graph.value(id).type &&
      source.shape == Dims{apart[0], apart[1], 1, apart[3], apart[4]} &&
      graph.value(id).shape == Dims{apart[0], apart[1] * apart[2], apart[3], apart[4]};
  return fits ? std::optional(copy->inputs[0]) : std::nullopt;
}

std::optional<ValueId> keys_before_repeating(const ir::Graph& graph, ValueId id) {
  const ir::Node* view = graph.producer_of(id);
  const auto* permute = view != nullptr ? view->as<ir::Permute>() : nullptr;
  if (permute == nullptr || permute->order != Dims{0, 1, 3, 2}) return std::nullopt;
  return before_repeating(graph, view->inputs[0]);
}

void share(ir::Rewriter& out, ir::NodeId id) {
  const ir::Node& node = out.graph().node(id);
  const auto keys = keys_before_repeating(out.graph(), node.inputs[Attention::keys]);
  const auto values = before_repeating(out.graph(), node.inputs[Attention::values]);
  const ir::Value& result = out[node.outputs[0]];
  if (!keys || !values || result.rank() != 4 || result.elements() == 0) return;
  const int64_t groups = out[*keys].shape[1];
  const int64_t heads = result.shape[1];
  const ir::Program& scores = node.as<Attention>()->scores;
  const auto suits = [&](ValueId input) {
    const int64_t own = with_rank(out[input].shape, 4)[1];
    return own == heads || own == 1;
  };
  const auto has_all_heads = [&](size_t side) { return out[node.inputs[side]].shape[1] == heads; };
  if (out[*values].shape[1] != groups || !std::ranges::all_of(node.inputs, suits) ||
      !has_all_heads(Attention::keys) || !has_all_heads(Attention::values) ||
      scores.reads(ir::Operand::coordinate(-3)) || scores.reads(ir::Operand::coordinate(-4)))
    return;

  const auto grouped = [&](const Dims& given) {
    if (given.size() < 3) return given;
    const Dims shape = with_rank(given, 4);
    const int64_t outer = shape[1] == heads ? groups : 1;
    return Dims{shape[0], outer, shape[1] / outer, shape[2], shape[3]};
  };
  out.set_origins(node.origins);
  std::vector<ValueId> inputs;
  for (const ValueId input : node.inputs) {
    if (inputs.size() == Attention::keys)
      inputs.push_back(out.permute(*keys, {0, 1, 2, 4, 3}));
    else if (inputs.size() == Attention::values)
      inputs.push_back(*values);
    else
      inputs.push_back(out.reshape(input, grouped(out[input].shape)));
  }
  const ValueId shared = out.add(node.op, inputs, {result.type, grouped(result.shape)});
  out.replace_node(id, {out.reshape(shared, result.shape)});
}

}  // namespace

void share_heads(Compilation& compilation) {
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : compilation.graph.schedule())
    if (is<Attention>(compilation.graph.node(id))) share(rewriter, id);
}

}  // namespace tenon::passes
