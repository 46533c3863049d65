#include "patterns/fusions.hpp"

#include "patterns/matcher.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::patterns {
namespace {

using enum OpKind;

Pattern view_link() { return op(is_spec<StaticReshape, StaticTranspose, Reorder>, {previous}); }

Pattern dequantized(Pattern codes) {
  return repeat(one_of({op(is_spec<TypeCast>, {previous}), view_link()}),
                op(is_spec<Dequantize, DynamicDequantize>, {std::move(codes)}), 4);
}

// An operand, with the Dequantize behind it if there is one.
Pattern operand() { return one_of({dequantized(any()), any()}); }

// The same, with an op of this kind before or after the Dequantize if there is one.
template <OpKind kind>
Pattern operand_through() {
  return one_of({op(is_spec<kind>, {operand()}), dequantized(op(is_spec<kind>)), operand()});
}

// Depthwise weights come through a reshape.
Pattern convolution_with_operands() {
  const Pattern image = operand_through<Pad>();
  const Pattern weights = operand_through<StaticReshape>();
  return one_of(
      {op(is_spec<Convolution>, {image, weights, operand()}), convolution(image, weights)});
}

Pattern post_op_link() {
  const Pattern with_residual =
      op(is_spec<Add, BiasAdd>, {previous, operand()}, Pattern::Operands::either_order);
  return one_of(
      {swish(previous), with_residual, post_op(previous), op(is_spec<Dropout>, {previous})});
}

Pattern with_post_ops(Pattern head) { return repeat(post_op_link(), std::move(head)); }
Pattern with_post_ops_and_views(Pattern head) {
  return repeat(one_of({post_op_link(), view_link()}), std::move(head));
}

// Select(row >= column, scores, fill), where either index may be shifted.
Pattern causal_mask_link() {
  const Pattern index =
      repeat(op(is_spec<Add, Subtract>, {previous}), op(is_spec<GenIndex>, {previous}), 2);
  return op(is_spec<Select>, {op(is_spec<GreaterEqual>, {index, index}), previous});
}

Pattern attention() {
  const Pattern scores = repeat(one_of({causal_mask_link(), post_op_link(), view_link()}),
                                matmul(operand(), operand()));
  const Pattern link = one_of({post_op_link(), view_link(), op(is_spec<Dequantize>, {previous})});
  return matmul(repeat(link, op(is_spec<SoftMax>, {scores})), operand());
}

Pattern gated_mlp() {
  constexpr Capture x{"x"};
  static constexpr Capture gate{"gate"};
  // Else a swish would do, as it multiplies two branches of one product.
  const Pattern up =
      matmul(x, operand())
          .where([](const Match& m, ir::ValueId product) { return product != m[gate]; },
                 "is the gate too");
  return matmul(with_post_ops(mul(with_post_ops(gate(matmul(x, operand()))), with_post_ops(up))),
                operand());
}

Pattern recurrent() {
  return one_of({op(is_spec<Recurrent>, {operand(), operand(), operand(), any(), operand()}),
                 op(is_spec<Recurrent>, {operand(), operand(), operand()})});
}

}  // namespace

std::span<const Fusion> fusions() {
  static const std::vector<Fusion> all{
      {"attention", with_post_ops_and_views(attention())},
      {"gated_mlp", with_post_ops(gated_mlp())},
      {"convolution", with_post_ops(convolution_with_operands())},
      {"deconvolution",
       with_post_ops(op(is_spec<ConvTranspose, ConvolutionBackwardData>, {operand(), operand()}))},
      {"binary_convolution",
       with_post_ops(op(is_spec<BinaryConvolution>, {one_of({op(is_spec<Binarize>), any()})}))},
      {"interpolation", with_post_ops(op(is_spec<Interpolate>))},
      {"matmul", with_post_ops_and_views(matmul(operand(), operand()))},
      {"recurrent", with_post_ops(recurrent())},
      {"pooling", with_post_ops_and_views(pool(operand()))},
      {"concat", op(is_spec<Quantize>, {op(is_spec<Concat>, {operand(), operand()})})},
      {"norm", with_post_ops(op(is_spec<LayerNorm, GroupNorm, RMSNorm, SoftMax, LogSoftmax>))},
      {"batch_norm_training", with_post_ops(op(is_spec<BatchNormForwardTraining>))},
      {"norm_backward", with_post_ops(op(is_spec<BatchNormTrainingBackward, LayerNormBackward,
                                                 SoftMaxBackward, LogSoftmaxBackward>,
                                         {any(), one_of({op(is_pointwise), any()})}))},
      {"reduction",
       with_post_ops(op(
           is_spec<ReduceL1, ReduceL2, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum>))},
      {"pointwise", with_post_ops(one_of({swish(Capture{"x"}), op(is_pointwise, {operand()})}))},
  };
  return all;
}

}  // namespace tenon::patterns
