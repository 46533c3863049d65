#include "interface/dims.hpp"

#include <algorithm>
#include <numeric>

#include "interface/text.hpp"

namespace tenon {
namespace {

// Leaves room to count a tensor in bits, and to add a few tensors up, without overflow.
constexpr int64_t max_elements = int64_t{1} << 56;

bool is_empty(const Dims& shape) { return std::ranges::contains(shape, 0); }

}  // namespace

int64_t element_count(const Dims& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > max_elements)
      fail(Status::invalid_shape, "shape ", shape, " has more than 2^56 elements");
  }
  return is_empty(shape) ? 0 : count;
}

Dims slice(const Dims& dims, int64_t begin, int64_t end) {
  const auto at = [&](int64_t i) { return i < 0 ? dims.end() + i : dims.begin() + i; };
  return {at(begin), at(end)};
}

Dims joined(Dims front, const Dims& back) {
  front.append_range(back);
  return front;
}

Dims with_rank(const Dims& shape, int64_t rank) {
  return joined(Dims(std::max<int64_t>(rank - rank_of(shape), 0), 1), shape);
}

int64_t positive_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail(Status::invalid_shape, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

std::optional<Dims> broadcast(const Dims& a, const Dims& b) {
  Dims result = with_rank(a, rank_of(b));
  const size_t skipped = result.size() - b.size();
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& extent = result[skipped + i];
    if (extent == 1) extent = b[i];
    if (b[i] != 1 && b[i] != extent) return std::nullopt;
  }
  return result;
}

Dims identity_order(int64_t rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims moving_axis(int64_t rank, int64_t from, int64_t to) {
  Dims order = identity_order(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Dims inverse(const Dims& order) {
  Dims result(order.size());
  for (int64_t i = 0; i < rank_of(order); ++i) result[order[i]] = i;
  return result;
}

Dims permuted(const Dims& dims, const Dims& order) {
  Dims result(order.size());
  std::ranges::transform(order, result.begin(), [&](int64_t axis) { return dims[axis]; });
  return result;
}

Dims dense_strides(const Dims& shape) {
  return strides_in_order(shape, identity_order(rank_of(shape)));
}

int64_t span_of(const Dims& shape, const Dims& strides) {
  int64_t span = 1;
  // Views do arithmetic on the strides of empty tensors too.
  for (size_t i = 0; i < shape.size(); ++i) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(std::max<int64_t>(shape[i] - 1, 0), strides[i], &reach) ||
        reach > max_elements - span)
      fail(Status::invalid_shape, "strides ", strides, " reach past 2^56 elements");
    span += reach;
  }
  return is_empty(shape) ? 0 : span;
}

std::size_t bytes_of(DataType type, int64_t elements) {
  return ceil_div(elements * bits_of(type), 8);
}

bool same_strides(const Dims& shape, const Dims& a, const Dims& b) {
  for (size_t i = 0; i < shape.size(); ++i)
    if (shape[i] != 1 && a[i] != b[i]) return is_empty(shape);
  return true;
}

bool is_dense(const Dims& shape, const Dims& strides) {
  return same_strides(shape, strides, dense_strides(shape));
}

Dims memory_order(const Dims& shape, const Dims& strides) {
  Dims order = identity_order(rank_of(shape));
  Dims moving;
  for (const int64_t axis : order)
    if (shape[axis] > 1 && strides[axis] != 0) moving.push_back(axis);
  Dims sorted = moving;
  std::ranges::stable_sort(sorted, std::greater{}, [&](int64_t axis) { return strides[axis]; });
  for (size_t i = 0; i < moving.size(); ++i) order[moving[i]] = sorted[i];
  return order;
}

Dims strides_in_order(const Dims& shape, const Dims& order) {
  element_count(shape);  // Refuses an overflow.
  Dims strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= std::max<int64_t>(shape[*axis], 1);
  }
  return strides;
}

bool may_overlap(const Dims& shape, const Dims& strides) {
  if (is_empty(shape)) return false;
  const Dims order = memory_order(shape, strides);
  int64_t span = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (shape[*axis] > 1 && strides[*axis] < span) return true;
    span += (shape[*axis] - 1) * strides[*axis];
  }
  return false;
}

Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank) {
  Dims result(rank - rank_of(shape), 0);
  for (size_t i = 0; i < shape.size(); ++i) result.push_back(shape[i] == 1 ? 0 : strides[i]);
  return result;
}

std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides,
                                     const Dims& new_shape) {
  Dims result = dense_strides(new_shape);
  if (is_empty(shape)) return result;
  // From the innermost axis out, each new axis takes its extent from a run of evenly spaced
  // elements. The run grows by old axes for as long as they continue its spacing.
  int64_t run = 1;
  int64_t stride = 1;
  int64_t old_axis = rank_of(shape);
  for (int64_t axis = rank_of(new_shape) - 1; axis >= 0; --axis) {
    while (run % new_shape[axis] != 0) {
      if (shape[--old_axis] == 1) continue;
      if (run == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * run) return std::nullopt;
      run *= shape[old_axis];
    }
    result[axis] = stride;
    stride *= new_shape[axis];
    run /= new_shape[axis];
  }
  return result;
}

}  // namespace tenon
