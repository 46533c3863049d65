#include "patterns/fusions.hpp"

#include "patterns/matcher.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::patterns {
namespace {

using enum OpKind;

Pattern post_op_link() { return one_of({swish(previous), post_op(previous)}); }
Pattern view_link() { return op(is_spec<StaticReshape, StaticTranspose, Reorder>, {previous}); }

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
  const Pattern scores =
      repeat(one_of({causal_mask_link(), post_op_link(), view_link()}), matmul());
  return matmul(with_post_ops_and_views(op(is_spec<SoftMax>, {scores})));
}

Pattern gated_mlp() {
  constexpr Capture x{"x"};
  static constexpr Capture gate{"gate"};
  // Else a swish would do, as it multiplies two branches of one product.
  const Pattern up = matmul(x).where(
      [](const Match& m, ir::ValueId product) { return product != m[gate]; }, "is the gate too");
  return matmul(with_post_ops(mul(with_post_ops(gate(matmul(x))), with_post_ops(up))));
}

}  // namespace

std::span<const Fusion> fusions() {
  static const std::vector<Fusion> all{
      {"attention", with_post_ops_and_views(attention())},
      {"gated_mlp", with_post_ops(gated_mlp())},
      {"convolution", with_post_ops(convolution())},
      {"matmul", with_post_ops_and_views(matmul())},
      {"pooling", with_post_ops(pool())},
      {"norm", with_post_ops(op(is_spec<LayerNorm, GroupNorm, RMSNorm, SoftMax, LogSoftmax>))},
      {"reduction",
       with_post_ops(op(
           is_spec<ReduceL1, ReduceL2, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum>))},
      {"pointwise", with_post_ops(one_of({swish(Capture{"x"}), op(is_pointwise)}))},
  };
  return all;
}

}  // namespace tenon::patterns
