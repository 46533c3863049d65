// Matrix products, and the layers that are made of them.

#include <algorithm>
#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

// So many columns that the product of `x` stays small.
int64_t columns_for(Draft& d, const Tensor& x) {
  const int64_t rows = element_count(slice(*x.shape, 0, -1));
  return Draft::within(2 * d.most_elements() / std::max({rows, x.shape->back() / 4, int64_t{1}}),
                       {d.extent()})[0];
}

Tensor matmul(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const bool transpose_a = rank(x) > 1 && d.one_in(5);
  const bool transpose_b = d.one_in(3);
  const int64_t inner = x.shape->end()[transpose_a ? -2 : -1];
  const int64_t rows = rank(x) > 1 ? x.shape->end()[transpose_a ? -1 : -2] : 1;
  if (rank(x) > 1 && rows <= 70 && d.one_in(8))
    return d.matmul(x, x, {}, {attr::transpose_a(transpose_a), attr::transpose_b(!transpose_a)});
  if (d.one_in(12))
    return d.matmul(x, d.fresh(x.type, {inner}), {}, {attr::transpose_a(transpose_a)});
  if (rank(x) > 1 && d.one_in(10))
    return d.matmul(d.fresh(x.type, {1 + d.below(20), x.shape->end()[-2]}), x);

  const int64_t columns = transpose_a ? 1 + d.below(20) : columns_for(d, x);
  Dims batch = rank(x) > 2 && d.one_in(2) ? slice(*x.shape, 0, -2) : Dims{};
  for (int64_t& axis : batch)
    if (d.one_in(4)) axis = axis == 1 ? 2 : 1;
  std::vector inputs{
      x, d.fresh(x.type, joined(batch, transpose_b ? Dims{columns, inner} : Dims{inner, columns}))};
  if (d.one_in(2))
    inputs.push_back(
        d.fresh(x.type, rank(x) > 1 && d.strays(3) ? d.narrower({rows, columns}) : Dims{columns}));
  return d.op(MatMul, inputs, {attr::transpose_a(transpose_a), attr::transpose_b(transpose_b)},
              d.one_in(6) ? f32 : x.type);
}

Tensor project(Draft& d, const Tensor& x, int64_t columns, bool biased, bool compressed = false) {
  const bool transposed = d.one_in(4);
  const Dims shape = transposed ? Dims{columns, x.shape->back()} : Dims{x.shape->back(), columns};
  const Tensor weights =
      compressed ? dequantized(d, x.type, shape, transposed ? 0 : 1) : d.weights(x.type, shape);
  const bool has_bias = biased != d.strays(8);
  return d.matmul(x, weights, has_bias ? std::optional(d.weights(x.type, {columns})) : std::nullopt,
                  {attr::transpose_b(transposed)});
}

// Few rows, on both sides of the counts at which kernels change.
Tensor tokens(Draft& d, const Tensor& x) {
  if (rank(x) > 1 && d.values.size() > 1 && !d.one_in(4)) return x;
  const int64_t width = d.pick<int64_t>({32, 64, 96, 128, d.extent()});
  const int64_t rows = d.pick({1, 1, 2, 4, 5, 6, 16, 17, 25});
  return d.variable(x.type, d.one_in(2) ? Dims{rows, width} : Dims{1 + d.below(2), rows, width});
}

Tensor linear(Draft& d, const Tensor& x) {
  const Tensor rows = tokens(d, x);
  const Tensor y = project(d, rows, columns_for(d, rows), d.one_in(2));
  return epilogue(d, d.one_in(4) ? per_channel(d, y, d.as_image(y)) : y);
}

Tensor compressed_linear(Draft& d, const Tensor& x) {
  const Tensor rows = tokens(d, x);
  return epilogue(d, project(d, rows, columns_for(d, rows), d.one_in(2), true));
}

Tensor gated_mlp(Draft& d, const Tensor& x) {
  const Tensor rows = tokens(d, x);
  const int64_t hidden = columns_for(d, rows);
  const bool biased = d.one_in(2);
  const bool compressed = d.one_in(4);
  const Tensor gate = project(d, rows, hidden, biased, compressed);
  const Tensor up = d.strays(8) ? gate
                                : project(d, d.strays(8) ? unary(d, rows) : rows,
                                          d.strays(8) ? 1 : hidden, biased, compressed);
  const Tensor active = d.one_in(2) ? d.swish(gate) : unary(d, gate);
  const Tensor mixed = d.op(d.strays(6) ? Add : Multiply, {active, up});
  const Tensor y = project(d, mixed, rows.shape->back(), biased, compressed);
  return d.one_in(2) ? d.add(y, rows) : y;
}

Tensor siblings(Draft& d, const Tensor& x) {
  const Tensor rows = tokens(d, x);
  const bool biased = d.one_in(2);
  const bool rectified = d.one_in(3);
  std::vector<Tensor> parts;
  for (int64_t count = 2 + d.below(2); count > 0; --count) {
    const Tensor y = project(d, rows, columns_for(d, rows), biased);
    parts.push_back(rectified != d.strays(6) ? d.relu(y) : y);
  }
  if (d.one_in(2)) return d.concat(parts, -1);
  for (Tensor& part : parts) part = d.one_in(2) ? d.softmax(part) : sliced(d, part);
  return parts[0];
}

// A layer of which only some positions are read.
Tensor last_tokens(Draft& d, const Tensor& x) {
  const Tensor rows = tokens(d, x);
  const Dims lead = slice(*rows.shape, 0, -1);
  const bool flat = d.one_in(2);
  const int64_t columns = columns_for(d, rows);
  Tensor y = flat ? d.reshape(rows, {element_count(lead), rows.shape->back()}) : rows;
  y = project(d, y, columns, d.one_in(2));
  if (flat) y = d.reshape(y, joined(lead, {columns}));
  y = epilogue(d, y);
  if (d.one_in(3)) y = d.softmax(y, d.axis_of(y));
  if (d.strays(5)) sliced(d, y);
  return sliced(d, y);
}

Tensor hybrid(Draft& d, const Tensor& x) {
  const Tensor rows = rank(x) == 1 ? x : tokens(d, x);
  const bool transposed = rank(rows) > 1 && d.strays(5);
  const Dims shape{rows.shape->end()[transposed ? -2 : -1], 1 + d.below(40)};
  const Tensor weights =
      d.one_in(2) ? d.dequantize(d.weights(s8, shape), 0.01F) : dequantized(d, f32, shape, 1);
  return epilogue(d, d.hybrid_matmul(rows, weights, d.one_in(2), {attr::transpose_a(transposed)}));
}

}  // namespace

std::span<const Move> product_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {matmul, MatMul, 10},
      {linear, MatMul, 3},
      {compressed_linear, MatMul, 5},
      {gated_mlp, MatMul, 2},
      {siblings, MatMul, 2},
      {last_tokens, MatMul, 3},
      {hybrid, Quantize, 2},
  });
  return moves;
}

}  // namespace tenon::test::generator
