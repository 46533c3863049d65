// Has a convolution pad its own image, where a Pad puts zeros on the spatial axes and no other.
// The Pad stays for any other user.

#include <algorithm>

#include "passes/passes.hpp"
#include "passes/quantization/codes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

// A Pad as the convolution sees it, and the nodes between them, nearest to the Pad first.
struct Padding {
  ir::Pad op;
  ir::ValueId source;
  std::vector<const ir::Node*> between = {};
};

bool is_code(float value, DataType type) {
  const float least = type == DataType::u8 ? 0 : -128;
  return value >= least && value < least + 256;
}

bool dequantizes_to_zero(const ir::Graph& graph, const ir::Node& node, float code) {
  if (!patterns::is<ir::Dequantize>(node)) return false;
  const Codes codes(graph, node.outputs[0]);
  return codes.are_bytes() && codes.varies_only_on(0) && is_code(code, codes.value.type) &&
         literal_of(graph, codes.zero) == code;
}

std::optional<Padding> padding_behind(const ir::Graph& graph, ir::ValueId image) {
  std::vector<const ir::Node*> between;
  const ir::Node* node = graph.producer_of(image);
  for (; node != nullptr && patterns::is<ir::Permute, ir::Dequantize>(*node);
       node = graph.producer_of(node->inputs[0]))
    between.push_back(node);
  if (node == nullptr || !patterns::is<ir::Pad>(*node)) return std::nullopt;
  std::ranges::reverse(between);
  ir::Pad op = *node->as<ir::Pad>();
  for (const ir::Node* step : between) {
    if (const auto* permute = step->as<ir::Permute>())
      op = {permuted(op.begin, permute->order), permuted(op.end, permute->order), op.value};
    else if (dequantizes_to_zero(graph, *step, op.value))
      op.value = 0;
    else
      return std::nullopt;
  }
  return Padding{op, node->inputs[0], between};
}

bool is_own_padding(const ir::Pad& pad, const ir::Convolution& op) {
  return pad.value == static_cast<float>(op.zero_point) &&
         pad.begin.front() + pad.end.front() + pad.begin.back() + pad.end.back() == 0;
}

ir::ValueId unpadded_image(ir::Rewriter& out, const Padding& padding) {
  ir::ValueId image = padding.source;
  for (const ir::Node* step : padding.between) {
    const auto* permute = step->as<ir::Permute>();
    image = permute != nullptr ? out.permute(image, permute->order)
                               : out.add(step->op, {image, step->inputs[1], step->inputs[2]},
                                         {out[step->outputs[0]].type, out[image].shape});
  }
  return image;
}

// Returns the new convolution, or `no_node`.
ir::NodeId fold_one(ir::Rewriter& out, ir::NodeId id) {
  const ir::Graph& graph = out.graph();
  const ir::Node& node = graph.node(id);
  if (!patterns::is<ir::Convolution>(node)) return ir::no_node;
  ir::Convolution op = *node.as<ir::Convolution>();
  const std::optional<Padding> padding = padding_behind(graph, node.inputs[0]);
  if (!padding || !is_own_padding(padding->op, op) || out[padding->source].elements() == 0)
    return ir::no_node;
  for (size_t i = 0; i < op.window.strides.size(); ++i) {
    op.window.pads_begin[i] += padding->op.begin[i + 1];
    op.window.pads_end[i] += padding->op.end[i + 1];
  }
  std::vector members{id, graph.input_of(node, 0).producer};
  for (const ir::Node* step : padding->between)
    members.push_back(graph.input_of(*step, 0).producer);
  out.inherit_origins(members);
  std::vector<ir::ValueId> inputs = node.inputs;
  inputs[0] = unpadded_image(out, *padding);
  const ir::ValueId result = out.add(op, inputs, graph.output_of(node));
  out.replace_node(id, {result});
  return out[result].producer;
}

}  // namespace

void fold_padding(Compilation& compilation) {
  ir::Rewriter rewriter(compilation.graph);
  for (ir::NodeId id : compilation.graph.schedule())
    while (id != ir::no_node) id = fold_one(rewriter, id);
}

}  // namespace tenon::passes
