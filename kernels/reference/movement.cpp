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

Array slice(const Array& array, int64_t axis, int64_t start, int64_t extent, int64_t step) {
  Dims strides = dense_strides(array.shape);
  const int64_t first = start * strides[axis];
  if (extent > 1) strides[axis] *= step;
  Dims shape = array.shape;
  shape[axis] = extent;
  return gather(array, shape, strides, first);
}

Array pick(const Arrays& inputs, int64_t axis, bool from_end) {
  const Array& source = inputs[0];
  std::vector<Dims> shapes;
  for (const Array& input : inputs) shapes.push_back(input.shape);
  Array result(gathered_shape(shapes, axis));
  const int64_t end = axis + std::ssize(inputs) - 1;
  const Dims picks = tenon::slice(result.shape, axis, result.rank() - (source.rank() - end));

  // Each pick's row-major position among the indexed axes.
  Dims places(element_count(picks), 0);
  for (int64_t on = axis; on < end; ++on) {
    const Array& indices = inputs[1 + on - axis];
    for_each_offset(
        picks, broadcast_strides(indices.shape, dense_strides(indices.shape), rank_of(picks)),
        [&](int64_t index, int64_t offset) {
          places[index] = (places[index] * source.shape[on]) +
                          checked_index(indices.integer(offset), source.shape[on], from_end);
        });
  }
  const int64_t indexed = element_count(tenon::slice(source.shape, axis, end));
  const int64_t inner = element_count(tenon::slice(source.shape, end, source.rank()));
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t outer = i / inner / std::ssize(places);
    const int64_t place = places[i / inner % std::ssize(places)];
    result.data[i] = source.data[(((outer * indexed) + place) * inner) + (i % inner)];
  }
  return result;
}

Array sequence(const Dims& shape, int64_t start, int64_t step) {
  Array result(shape);
  for (int64_t i = 0; i < result.size(); ++i)
    result.data[i] =
        static_cast<double>(start) + (static_cast<double>(step) * static_cast<double>(i));
  return result;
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
