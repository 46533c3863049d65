#pragma once

#include <functional>
#include <span>
#include <vector>

#include "interface/dims.hpp"

// The reference: plain loops in double, sharing no arithmetic with the fast kernels.
namespace tenon::reference {

/// A tensor of any type, as doubles in row-major order.
struct Array {
  Array() = default;
  explicit Array(Dims shape, double value = 0)
      : shape(std::move(shape)), data(element_count(this->shape), value) {}
  Array(Dims shape, std::vector<double> data) : shape(std::move(shape)), data(std::move(data)) {}

  int64_t rank() const { return rank_of(shape); }
  int64_t size() const { return static_cast<int64_t>(data.size()); }
  /// An element as s64, with the bits that it was loaded with even if a double cannot hold them.
  int64_t integer(int64_t index) const;

  Dims shape;
  std::vector<double> data;
  std::vector<int64_t> loaded_integers;  ///< Empty unless it was loaded from s64.
};

/// The inputs of an op.
using Arrays = std::vector<std::reference_wrapper<const Array>>;

/// The nearest value of `type`, with ties to even. Integers saturate, and take NaN as 0.
double round_to(DataType type, double value);
Array round_to(DataType type, Array array);

Array load(const void* memory, DataType type, const Dims& shape, const Dims& strides);
/// Rounds, and leaves the gaps between elements as they were.
void store(const Array& array, void* memory, DataType type, const Dims& strides);

/// Calls `visit(row-major index, offset)` for each element of a strided tensor, in order.
template <class Visit>
void for_each_offset(const Dims& shape, const Dims& strides, Visit&& visit) {
  const int64_t count = element_count(shape);
  Dims position(shape.size(), 0);
  for (int64_t index = 0, offset = 0; index < count; ++index) {
    visit(index, offset);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

/// The norm of the difference over the norm of `expected`. Infinite if a value that is not finite
/// on one side is not the same on the other.
double relative_error(const Array& expected, const Array& actual);

}  // namespace tenon::reference
