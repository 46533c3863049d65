// Moves that only pick, repeat or rearrange elements.

#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

Tensor reshape(Draft& d, const Tensor& x) {
  Dims shape = *x.shape;
  const int64_t axis = d.below(rank(x) + 1);
  if (axis + 1 < rank(x) && (rank(x) >= 5 || d.one_in(2))) {
    shape[axis + 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
  } else if (d.one_in(4)) {
    shape = permuted(shape, d.shuffled_axes(rank(x)));
  } else if (rank(x) < 6) {
    const int64_t factor = axis < rank(x) ? d.divisor_of(shape[axis]) : 1;
    if (axis < rank(x)) shape[axis] /= factor;
    shape.insert(shape.begin() + axis, factor);
  }
  if (!shape.empty() && elements(x) > 0 && d.one_in(8)) shape[d.below(rank_of(shape))] = -1;
  return d.reshape(x, shape);
}

Tensor transpose(Draft& d, const Tensor& x) { return d.transpose(x, d.shuffled_axes(rank(x))); }

Tensor views(Draft& d, const Tensor& x) {
  Tensor y = x;
  for (int64_t count = 2 + d.below(2); count > 0; --count)
    y = d.one_in(2) ? reshape(d, y) : transpose(d, y);
  return y;
}

Tensor work_on_view(Draft& d, const Tensor& x) {
  const Tensor y = unary(d, x);
  return epilogue(d, unary(d, d.one_in(2) ? reshape(d, y) : transpose(d, y)));
}

Tensor reorder(Draft& d, const Tensor& x) { return d.op(Reorder, {x}); }

Tensor concat(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const int64_t axis = d.below(rank(x));
  std::vector parts{x};
  for (int64_t count = d.pick({0, 1, 1, 1, 2, 2, 3}); count > 0; --count) {
    Dims shape = *x.shape;
    shape[axis] = d.one_in(2) ? shape[axis] : d.below(4);
    const Tensor part = d.one_in(3) ? x : d.fresh(x.type, shape);
    parts.insert(parts.begin() + d.below(std::ssize(parts) + 1),
                 is_float(x.type) && d.one_in(2) ? unary(d, part) : part);
  }
  return d.concat(parts, d.one_in(2) ? axis : axis - rank(x));
}

Tensor expand(Draft& d, const Tensor& x) {
  Dims shape = *x.shape;
  for (int64_t& axis : shape)
    if (axis == 1 && d.one_in(2)) axis = d.strays(10) ? 0 : d.pick({2, 3, 9});
  if (rank(x) < 6 && d.one_in(2)) shape = joined({1 + d.below(3)}, shape);
  const Tensor y = d.op(Expand, {x}, {attr::shape(shape)});
  // Work on the repeats, with a user that it cannot join.
  return is_float(x.type) && d.one_in(3) ? d.add(d.output(unary(d, y)), d.fresh(x.type, shape)) : y;
}

Tensor pad(Draft& d, const Tensor& x) {
  Dims begin(rank(x));
  Dims end(rank(x));
  for (Dims* side : {&begin, &end})
    for (int64_t& count : *side) count = d.one_in(rank(x)) ? d.below(4) : 0;
  return d.pad(x, begin, end, d.pick({0.0F, 0.0F, 1.0F, -2.5F}));
}

Tensor range(Draft& d, const Dims& shape, int64_t start, int64_t step) {
  return d.op(Range, {}, {attr::shape(shape), attr::start(start), attr::step(step)});
}

Tensor positions(Draft& d, const Tensor& x) {
  const Tensor y = range(d, d.narrower(*x.shape), d.below(9) - 4, d.pick({1, 1, 3, -2, 0}));
  return d.add(x, x.type == s64 ? y : d.cast(y, x.type == s32 ? f32 : x.type));
}

// Any s64, brought into [low, high].
Tensor limited(Draft& d, const Tensor& x, int64_t low, int64_t high) {
  const Tensor above = d.op(Maximum, {x, range(d, {}, low, 1)});
  return d.op(Minimum, {above, range(d, {}, high, 1)});
}

Tensor gather(Draft& d, const Tensor& x) {
  if (rank(x) == 0 || rank(x) > 5) return x;
  const int64_t axis = d.below(rank(x));
  const bool from_end = d.one_in(3);
  Dims shape(d.below(3));
  for (int64_t& extent : shape) extent = d.strays(20) ? 0 : 1 + d.below(5);
  std::vector inputs{x};
  for (int64_t picked = axis; picked < rank(x) && (picked == axis || d.one_in(3)); ++picked) {
    const int64_t extent = (*x.shape)[picked];
    if (extent == 0) return x;
    const Dims own = picked == axis ? shape : d.narrower(shape);
    const int64_t low = from_end ? -extent : 0;
    inputs.push_back(d.one_in(3) ? limited(d, range(d, own, low, 2), low, extent - 1)
                                 : d.fresh(s64, own));
  }
  return d.op(Gather, inputs, {attr::axis(axis), attr::from_end(from_end)});
}

Tensor embedding(Draft& d, const Tensor& x) {
  if (x.type != s64 || rank(x) > 5 || elements(x) > 300) return x;
  const int64_t rows = 1 + d.below(40);
  const Tensor table = d.weights(d.pick({f32, f32, bf16, s8}), {rows, d.extent()});
  return d.op(Gather, {table, limited(d, x, -rows, rows - 1)},
              {attr::axis(0), attr::from_end(true)});
}

// As rotary embeddings do.
Tensor swap_halves(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const int64_t axis = d.one_in(2) ? -1 : d.axis_of(x);
  const int64_t length = (*x.shape)[positive_axis(axis, rank(x))];
  const auto part = [&](int64_t start, int64_t stop) {
    return d.op(Slice, {x}, {attr::axis(axis), attr::start(start), attr::stop(stop)});
  };
  const Tensor back = part(length / 2, length);
  return d.concat({is_float(x.type) ? unary(d, back) : back, part(0, length / 2)}, axis);
}

}  // namespace

Tensor sliced(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const int64_t axis = d.axis_of(x);
  const int64_t length = (*x.shape)[positive_axis(axis, rank(x))];
  const int64_t start = d.pick<int64_t>({0, 0, -1, d.below(length + 1) / 2});
  const int64_t stop = d.strays(12) ? start
                       : start < 0
                           ? length
                           : d.pick({start + 1, length, length + 5, start + 1 + (length / 2)});
  return d.op(Slice, {x},
              {attr::axis(axis), attr::start(start), attr::stop(stop),
               attr::step(d.pick({1, 1, 1, 2, 3}))});
}

std::span<const Move> movement_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {reshape, Reorder, 5},
      {transpose, Reorder, 5},
      {views, Reorder, 2},
      {work_on_view, Tanh, 2},
      {reorder, Reorder, 2},
      {concat, Concat, 5},
      {sliced, Slice, 5},
      {swap_halves, Slice, 1},
      {expand, Expand, 3},
      {pad, Pad, 2},
      {positions, Add, 1},
      {gather, Gather, 3},
      {embedding, Add, 6},
  });
  return moves;
}

}  // namespace tenon::test::generator
