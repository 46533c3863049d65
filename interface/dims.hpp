#pragma once

#include <cstdint>
#include <optional>

#include "tenon/logical_tensor.hpp"

// Arithmetic on shapes, axes and strides.
namespace tenon {

using std::int64_t;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

inline int64_t rank_of(const Dims& shape) { return static_cast<int64_t>(shape.size()); }
/// Throws if the product overflows.
int64_t element_count(const Dims& shape);
/// Axes [begin, end). Negative positions count from the end.
Dims slice(const Dims& dims, int64_t begin, int64_t end);
Dims joined(Dims front, const Dims& back);
/// `shape` with leading 1s, up to `rank`.
Dims with_rank(const Dims& shape, int64_t rank);

/// Turns a negative axis into a positive one. Throws if it is out of range.
int64_t positive_axis(int64_t axis, int64_t rank);
/// NumPy's rule, or nothing if the shapes do not fit.
std::optional<Dims> broadcast(const Dims& a, const Dims& b);
inline bool broadcasts_to(const Dims& from, const Dims& to) { return broadcast(from, to) == to; }

/// 0, 1, ..., rank - 1.
Dims identity_order(int64_t rank);
/// The order that takes axis `from` to position `to`, and keeps the others in sequence.
Dims moving_axis(int64_t rank, int64_t from, int64_t to);
Dims inverse(const Dims& order);
/// result[i] = dims[order[i]].
Dims permuted(const Dims& dims, const Dims& order);

/// The elements from the first to the last, gaps included. Throws if that overflows.
int64_t span_of(const Dims& shape, const Dims& strides);
std::size_t bytes_of(DataType type, int64_t elements);
/// Whether both reach the same addresses. Strides of unit axes, and of empty tensors, mean nothing.
bool same_strides(const Dims& shape, const Dims& a, const Dims& b);
bool is_dense(const Dims& shape, const Dims& strides);
/// Axes from the largest stride to the smallest. Unit axes keep their place.
Dims memory_order(const Dims& shape, const Dims& strides);
/// Strides without gaps, with the axes lying in `order`.
Dims strides_in_order(const Dims& shape, const Dims& order);
/// False only if every element is sure to have an address of its own.
bool may_overlap(const Dims& shape, const Dims& strides);
/// The strides that read a tensor as though it were broadcast to `rank` axes.
Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank);
/// The strides that show the same memory in another shape, if there are any.
std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides, const Dims& new_shape);

}  // namespace tenon
