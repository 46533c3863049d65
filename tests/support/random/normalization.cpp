// Norms, softmax and reductions, with their gradients.

#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

Tensor norm(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const OpKind kind = d.pick({LayerNorm, RMSNorm, rank(x) > 2 ? GroupNorm : LayerNorm});
  Attributes attributes{attr::epsilon(1e-2F)};
  int64_t parameters = 0;
  if (kind == GroupNorm) {
    const Image image = d.as_image(x);
    parameters = image.channels;
    attributes.set(image.format()).set(attr::groups(d.divisor_of(image.channels)));
  } else {
    const int64_t begin = d.one_in(3) ? d.below(rank(x)) : rank(x) - 1;
    parameters = element_count(slice(*x.shape, begin, rank(x)));
    attributes.set(attr::begin_norm_axis(begin));
  }
  std::vector inputs{x};
  if (!d.one_in(4))
    while (inputs.size() < (kind == RMSNorm ? 2 : 3)) inputs.push_back(d.fresh(f32, {parameters}));
  if (kind == RMSNorm) return d.op(kind, inputs, attributes);
  const bool stats = d.one_in(4);
  attributes.set(attr::keep_stats(stats)).set(attr::use_affine(inputs.size() > 1));
  return d.results(stats ? 3 : 1, kind, inputs, attributes)[0];
}

// A layer norm in single ops, or what only resembles one.
Tensor spelt_out_norm(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const auto mean = [&](const Tensor& y) {
    return d.op(d.strays(10) ? ReduceMax : ReduceMean, {y},
                {attr::axes({d.strays(6) ? d.axis_of(x) : -1}), attr::keep_dims(true)});
  };
  const Tensor centred = d.one_in(3) ? x : d.subtract(x, mean(x));
  const Tensor spread = d.add(mean(d.op(Square, {centred})), d.number(x.type, 1e-2F));
  const Tensor source = d.strays(6) ? x : centred;
  return epilogue(d, d.one_in(2) ? d.multiply(source, d.op(Rsqrt, {spread}))
                                 : d.divide(source, d.op(Sqrt, {spread})));
}

Tensor softmax(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const OpKind kind = d.pick({SoftMax, SoftMax, LogSoftmax});
  const size_t count = kind == SoftMax && d.one_in(6) ? 2 : 1;
  return d.results(count, kind, {x}, {attr::axis(d.axis_of(x))})[0];
}

Tensor reduce(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  Dims axes = d.shuffled_axes(rank(x));
  if (rank(x) > 1) axes.resize(d.one_in(2) ? 1 : 1 + d.below(rank(x)));
  const OpKind kind =
      d.pick({ReduceL1, ReduceL2, ReduceMax, ReduceMean, ReduceMin, ReduceSum,
              element_count(permuted(*x.shape, axes)) < 9 ? ReduceProd : ReduceMean});
  return d.op(kind, {x}, {attr::axes(axes), attr::keep_dims(d.one_in(2))});
}

Tensor training(Draft& d, const Tensor& x) {
  if (rank(x) < 2) return x;
  const Image image = d.as_image(x);
  const auto like_x = [&] { return d.fresh(x.type, *x.shape); };
  const auto vector = [&] { return d.fresh(f32, {image.channels}); };
  const Attributes norm{image.format(), attr::epsilon(1e-2F)};
  switch (d.below(6)) {
    case 0: return d.op(BiasAddBackward, {x}, {image.format()});
    case 1: return d.op(SoftMaxBackward, {x, like_x()}, {attr::axis(d.axis_of(x))});
    case 2: return d.op(LogSoftmaxBackward, {x, like_x()}, {attr::axis(d.axis_of(x))});
    case 3:
      return d.results(5, BatchNormForwardTraining, {x, vector(), vector(), vector(), vector()},
                       norm)[0];
    case 4:
      return d.results(d.pick({1, 3}), BatchNormTrainingBackward,
                       {like_x(), x, vector(), vector(), vector()}, norm)[0];
    default: {
      const int64_t begin = d.below(rank(x));
      const auto statistic = [&] { return d.fresh(f32, slice(*x.shape, 0, begin)); };
      return d.results(
          3, LayerNormBackward,
          {like_x(), x, statistic(), statistic(), d.fresh(f32, slice(*x.shape, begin, rank(x)))},
          {attr::begin_norm_axis(begin)})[0];
    }
  }
}

}  // namespace

std::span<const Move> normalization_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {norm, LayerNorm, 5},
      {spelt_out_norm, LayerNorm, 1},
      {softmax, SoftMax, 4},
      {reduce, ReduceSum, 7},
      {training, LayerNorm, 6},
  });
  return moves;
}

}  // namespace tenon::test::generator
