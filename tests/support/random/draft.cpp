#include "tests/support/random/draft.hpp"

#include <algorithm>

#include "interface/schema.hpp"

namespace tenon::test::generator {

bool takes(OpKind kind, DataType type) {
  return std::ranges::contains(schema_of(kind).inputs[0].types, type);
}

Dims Image::shape() const {
  return channels_last ? joined(joined({batch}, space), {channels})
                       : joined({batch, channels}, space);
}

Draft::Draft(unsigned seed) : random_(seed), plain_(one_in(3)), large_(one_in(16)) {}

int64_t Draft::extent() {
  if (strays(150)) return 0;
  if (large_ && one_in(2)) return pick<int64_t>({24, 48, 64, 65, 128, 130, 257, 1 + below(600)});
  return pick<int64_t>({1, 1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 32, 33, 1 + below(70)});
}

Dims Draft::any_shape() {
  Dims shape(pick({0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, strays(3) ? 7 : 4}));
  for (int64_t& axis : shape) axis = extent();
  shape = within(most_elements() / 3, shape);
  if (!shape.empty() && strays(40)) shape[below(rank_of(shape))] = 0;
  return shape;
}

Dims Draft::within(int64_t limit, Dims shape) {
  const auto room = [&] {
    int64_t product = 1;
    for (const int64_t axis : shape) product *= std::max<int64_t>(axis, 1);
    return product;
  };
  while (room() > std::max<int64_t>(limit, 1)) *std::ranges::max_element(shape) /= 2;
  return shape;
}

int64_t Draft::divisor_of(int64_t number) {
  const auto divisor = pick<int64_t>({1, 1, 2, 3, 4, number});
  return divisor > 0 && number % divisor == 0 ? divisor : 1;
}

Dims Draft::shuffled_axes(int64_t rank) {
  Dims order = identity_order(rank);
  for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

Dims Draft::strides_for(const Dims& shape) {
  Dims strides(shape.size());
  const Dims order = strays(4) ? shuffled_axes(rank_of(shape)) : identity_order(rank_of(shape));
  const bool gaps = strays(5);
  int64_t step = gaps && one_in(4) ? 2 : 1;
  for (size_t i = order.size(); i-- > 0;) {
    const int64_t length = shape[order[i]];
    strides[order[i]] = length == 1 && strays(8) ? below(40) : step;
    step = (step * std::max<int64_t>(length, 1)) + (gaps ? below(3) : 0);
  }
  return strides;
}

Dims Draft::narrower(const Dims& shape) {
  Dims result = one_in(2) ? shape : slice(shape, below(rank_of(shape) + 1), rank_of(shape));
  if (one_in(2))
    for (int64_t& axis : result)
      if (one_in(2)) axis = 1;
  return result;
}

Image Draft::as_image(const Tensor& x) {
  const Dims& shape = *x.shape;
  if (one_in(2)) return {true, shape[0], slice(shape, 1, -1), shape.back()};
  return {false, shape[0], slice(shape, 2, rank(x)), shape[1]};
}

Tensor Draft::leaf(DataType type, const Dims& shape, bool is_constant) {
  Dims strides = strides_for(shape);
  if (!shape.empty() && strays(20)) strides[below(rank_of(shape))] = pick({0, 0, 1});
  Tensor result = is_constant ? constant(type, shape, strides) : input(type, shape, strides);
  if (shape.empty() && one_in(4)) result.property = Property::host_scalar;
  return result;
}

Tensor Draft::weights(DataType type, const Dims& shape) {
  for (const Tensor& earlier : weights_)
    if (earlier.type == type && earlier.shape == shape && strays(8)) return earlier;
  return weights_.emplace_back(leaf(type, shape, !strays(6)));
}

std::optional<Tensor> Draft::maybe_bias(DataType type, int64_t channels) {
  return one_in(2) ? std::optional(weights(type, {channels})) : std::nullopt;
}

Tensor Draft::partner_of(const Tensor& x) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Tensor& earlier = values[below(std::ssize(values))];
    if (earlier.type == x.type && earlier.id != x.id && broadcasts_to(*earlier.shape, *x.shape))
      return earlier;
  }
  if (one_in(12)) return x;
  Dims shape = narrower(*x.shape);
  for (int64_t axis = -rank_of(shape); axis < 0; ++axis)
    if (x.shape->end()[axis] == 1 && strays(8)) shape.end()[axis] = 2;
  if (rank_of(shape) == rank(x) && rank(x) < 6 && strays(8)) shape = joined({1 + below(2)}, shape);
  return fresh(x.type, shape);
}

}  // namespace tenon::test::generator
