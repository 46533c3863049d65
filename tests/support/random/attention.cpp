// Attention as frameworks spell it, and as they nearly do.

#include <algorithm>
#include <array>
#include <limits>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

// [batch, heads, length, width], from a tensor that may lie otherwise.
Tensor heads_of(Draft& d, DataType type, const Dims& shape) {
  const Dims order{0, 2, 1, 3};
  return d.one_in(3) ? d.transpose(d.variable(type, permuted(shape, order)), order)
                     : d.variable(type, shape);
}

// Keys or values: as they are, as codes, or as a cache and one more position.
Tensor side(Draft& d, DataType type, const Dims& shape) {
  if (d.one_in(8)) return dequantized(d, type, shape, d.pick({1, 2, 3}));
  if (shape[2] == 0 || !d.one_in(6)) return heads_of(d, type, shape);
  const std::vector parts{d.variable(type, {shape[0], shape[1], shape[2] - 1, shape[3]}),
                          heads_of(d, type, {shape[0], shape[1], 1, shape[3]})};
  return d.output(d.concat(parts, 2));
}

Tensor repeated(Draft& d, const Tensor& x, int64_t copies) {
  const Dims& shape = *x.shape;
  if (copies == 1 || (shape[1] == 1 && d.one_in(2))) return x;
  // On axis 1, the heads are tiled and not repeated one by one.
  const int64_t axis = d.strays(6) ? 1 : 2;
  Dims apart = shape;
  apart.insert(apart.begin() + axis, 1);
  const Tensor unit = d.reshape(x, apart);
  apart[axis] = copies;
  return d.reshape(d.op(Expand, {unit}, {attr::shape(apart)}),
                   {shape[0], shape[1] * copies, shape[2], shape[3]});
}

Tensor causal_condition(Draft& d, const Tensor& scores) {
  const auto index = [&](int64_t axis) {
    return d.op(GenIndex, {scores}, {attr::axis(d.strays(8) ? d.axis_of(scores) : axis)});
  };
  Tensor row = index(-2);
  if (d.one_in(3)) row = d.add(row, d.fresh(s32, {}));
  if (d.one_in(5)) row = d.subtract(row, d.fresh(s32, {}));
  return d.op(d.strays(5) ? d.pick({Greater, Less, LessEqual}) : GreaterEqual, {row, index(-1)});
}

Tensor masked(Draft& d, const Tensor& scores) {
  const Tensor condition =
      d.one_in(3) ? d.fresh(boolean, d.narrower(*scores.shape)) : causal_condition(d, scores);
  const float lowest = scores.type == f32 ? std::numeric_limits<float>::lowest() : -6e4F;
  const Tensor fill = d.one_in(2) ? d.fresh(scores.type, {})
                                  : d.number(scores.type, d.pick({-infinity, lowest, -2.0F}));
  return d.strays(8) ? d.select(condition, fill, scores) : d.select(condition, scores, fill);
}

Tensor weigh(Draft& d, Tensor scores) {
  const DataType type = scores.type;
  if (!d.one_in(4))
    scores =
        d.op(d.pick({Multiply, Divide}),
             {scores, d.one_in(3) ? d.number(type, d.pick({0.5F, -0.5F})) : d.fresh(type, {})});
  if (d.one_in(8)) scores = d.multiply(d.tanh(scores), d.number(type, 3));
  if (d.one_in(3)) scores = d.add(scores, d.fresh(type, d.narrower(*scores.shape)));
  if (d.strays(6)) scores = epilogue(d, scores);
  if (d.one_in(2)) scores = masked(d, scores);
  const Attributes attributes{attr::axis(d.strays(10) ? d.axis_of(scores) : -1),
                              attr::mode(d.pick({"none", "inf_as_zero"}))};
  Tensor weights = d.results(d.strays(12) ? 2 : 1, SoftMax, {scores}, attributes)[0];
  if (!d.strays(8)) return weights;
  return d.one_in(2) ? dropout(d, weights) : unary(d, weights);
}

Tensor attend(Draft& d, const Tensor& queries, const Tensor& keys, const Tensor& values) {
  const bool transposes = d.one_in(2);
  const Tensor right =
      transposes ? keys
                 : d.transpose(keys, moving_axis(rank(keys), rank(keys) - 1, rank(keys) - 2));
  Tensor weights = weigh(d, d.op(MatMul, {queries, right}, {attr::transpose_b(transposes)},
                                 d.one_in(2) ? f32 : queries.type));
  if (weights.type != values.type) weights = d.cast(weights, values.type);
  const Tensor y = d.matmul(weights, values);
  return d.one_in(4) ? epilogue(d, y) : y;
}

Tensor with_heads(Draft& d, const Tensor& x, int64_t copies) {
  const int64_t batch = d.pick({1, 1, 2});
  const int64_t groups = d.pick({1, 2, 2, 3});
  const int64_t heads = groups * copies;
  const int64_t room = 2 * d.most_elements() / (batch * heads);
  const Dims lengths =
      Draft::within(room, {d.pick<int64_t>({1, 1, 4, 16, 17, 40, d.extent()}),
                           d.pick<int64_t>({8, 9, 65, 300, d.extent(), d.extent()})});
  const int64_t width = Draft::within(room / (std::ranges::max(lengths) + 1), {d.extent()})[0];
  const Tensor queries = heads_of(d, x.type, {batch, heads, lengths[0], width});
  const auto shared = [&](int64_t columns) {
    const Dims shape{d.strays(8) ? 1 : batch, groups, lengths[1], columns};
    if (d.strays(10)) return side(d, x.type, {batch, heads, lengths[1], columns});
    return repeated(d, side(d, x.type, shape), copies);
  };
  const Tensor keys = shared(width);
  Tensor y = attend(d, queries, keys, shared(d.one_in(4) ? 1 + d.below(20) : width));
  if (rank(y) != 4 || d.one_in(2)) return y;
  const Dims& shape = *y.shape;
  return d.reshape(d.transpose(y, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

Tensor multi_head(Draft& d, const Tensor& x) { return with_heads(d, x, 1); }
Tensor grouped_heads(Draft& d, const Tensor& x) { return with_heads(d, x, 2 + d.below(3)); }

// Of any rank, on projections of `x` or on `x` itself.
Tensor self_attention(Draft& d, const Tensor& x) {
  if (rank(x) < 2) return x;
  const int64_t rows = element_count(slice(*x.shape, 0, -1));
  if (rows * std::max<int64_t>(x.shape->end()[-2], 8) > 2 * d.most_elements()) return x;
  const int64_t columns = 1 + d.below(20);
  const bool projects = !d.one_in(4);
  const auto project = [&] {
    return projects ? d.matmul(x, d.weights(x.type, {x.shape->back(), columns})) : x;
  };
  const std::array operands{project(), project(), project()};
  return attend(d, operands[0], operands[1], operands[2]);
}

}  // namespace

std::span<const Move> attention_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {multi_head, MatMul, 2},
      {grouped_heads, MatMul, 2},
      {self_attention, MatMul, 3},
  });
  return moves;
}

}  // namespace tenon::test::generator
