#include <algorithm>

#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

Array gather(const Array& source, const Dims& shape, const Dims& strides, int64_t start = 0) {
  Array result(shape);
  for_each_offset(shape, strides, [&](int64_t index, int64_t offset) {
    result.data[index] = source.data[start + offset];
  });
  return result;
}

}  // namespace

Array reshape(Array array, Dims shape) { return {std::move(shape), std::move(array.data)}; }

Array permute(const Array& array, const Dims& order) {
  return gather(array, permuted(array.shape, order), permuted(dense_strides(array.shape), order));
}

Array expand(const Array& array, const Dims& shape) {
  if (array.shape == shape) return array;
  return gather(array, shape,
                broadcast_strides(array.shape, dense_strides(array.shape), rank_of(shape)));
}

Array slice(const Array& array, int64_t axis, int64_t start, int64_t extent) {
  const Dims strides = dense_strides(array.shape);
  Dims shape = array.shape;
  shape[axis] = extent;
  return gather(array, shape, strides, start * strides[axis]);
}

Array concat(const Arrays& parts, int64_t axis) {
  Dims shape = parts[0].get().shape;
  shape[axis] = 0;
  for (const Array& part : parts) shape[axis] += part.shape[axis];
  Array result(shape);
  const Dims strides = dense_strides(shape);
  int64_t start = 0;
  for (const Array& part : parts) {
    for_each_offset(part.shape, strides, [&](int64_t index, int64_t offset) {
      result.data[start + offset] = part.data[index];
    });
    start += part.shape[axis] * strides[axis];
  }
  return result;
}

Array coordinates(const Dims& shape, int64_t axis) {
  Dims strides(shape.size(), 0);
  strides[positive_axis(axis, rank_of(shape))] = 1;
  Array result(shape);
  for_each_offset(shape, strides, [&](int64_t index, int64_t offset) {
    result.data[index] = static_cast<double>(offset);
  });
  return result;
}

}  // namespace tenon::reference
