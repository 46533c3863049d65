// Turns a 1x1 convolution between two of the caller's channels-first images into the product of its
// weights and each image's planes, which saves transposing the image there and back.

#include <algorithm>

#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using ir::ValueId;

bool permutes_by(const ir::Node* node, const Dims& order) {
  return node != nullptr && node->as<ir::Permute>() != nullptr &&
         node->as<ir::Permute>()->order == order;
}

bool is_matrix_product(const ir::Graph& graph, const ir::Node& node) {
  const auto* op = node.as<ir::Convolution>();
  if (op == nullptr || op->groups != 1 || op->post.reads(ir::Operand::Kind::coordinate))
    return false;
  const ir::Value& image = graph.input_of(node, 0);
  const Dims space = slice(graph.output_of(node).shape, 1, -1);
  const auto joins_space = [&](ValueId operand) {
    const Dims own = slice(with_rank(graph.value(operand).shape, image.rank()), 1, -1);
    return own == space || element_count(own) == 1;
  };
  // The epilogue may become a pass over the result, which only as large an image pays for.
  if (!op->post.empty() && image.elements() < graph.output_of(node).elements()) return false;
  // Small planes leave too much of the last vector of each row unused.
  constexpr int64_t smallest_plane = 128;
  return bits_of(image.type) > 8 && element_count(space) >= smallest_plane &&
         slice(image.shape, 1, -1) == space && element_count(op->window.strides) == 1 &&
         element_count(slice(graph.input_of(node, 1).shape, 0, -2)) == 1 &&
         std::ranges::all_of(std::span(node.inputs).subspan(2), joins_space);
}

bool lies_between_planes(const ir::Graph& graph, const ir::Node& node) {
  const ir::Value& result = graph.output_of(node);
  const Dims to_last = moving_axis(result.rank(), 1, result.rank() - 1);
  const ir::Node* before = graph.producer_of(node.inputs[0]);
  if (!permutes_by(before, to_last) || result.users.size() != 1) return false;
  const ir::Node& after = graph.node(*result.users.begin());
  const ir::Value& source = graph.input_of(*before, 0);
  const auto is_dense_port = [&](size_t port) {
    const std::optional<Dims>& strides = graph.outputs()[port].strides;
    return strides && is_dense(graph.output_of(after).shape, *strides);
  };
  return source.strides && is_dense(source.shape, *source.strides) &&
         permutes_by(&after, inverse(to_last)) &&
         std::ranges::any_of(graph.output_of(after).output_ports, is_dense_port);
}

ValueId add_product(ir::Rewriter& out, const ir::Node& node) {
  const ir::Value& result = out[node.outputs[0]];
  const Dims to_second = moving_axis(result.rank(), result.rank() - 1, 1);
  const auto planes_of = [&](const Dims& image) {
    return Dims{image[0], image.back(), element_count(slice(image, 1, -1))};
  };
  const auto as_planes = [&](ValueId image) {
    const Dims shape = with_rank(out[image].shape, result.rank());
    return out.reshape(out.permute(out.reshape(image, shape), to_second), planes_of(shape));
  };
  const Dims matrix{out[node.inputs[0]].shape.back(), result.shape.back()};
  std::vector inputs{out.permute(out.reshape(node.inputs[1], matrix), {1, 0}),
                     as_planes(node.inputs[0])};
  for (const ValueId operand : std::span(node.inputs).subspan(2))
    inputs.push_back(as_planes(operand));
  const ValueId product = out.add(ir::Matmul{*ir::epilogue_of(node.op)}, inputs,
                                  {result.type, planes_of(result.shape)});
  return out.permute(out.reshape(product, permuted(result.shape, to_second)), inverse(to_second));
}

}  // namespace

void keep_planes(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (!is_matrix_product(graph, node) || !lies_between_planes(graph, node)) continue;
    rewriter.set_origins(node.origins);
    rewriter.replace_node(id, {add_product(rewriter, node)});
  }
}

}  // namespace tenon::passes
