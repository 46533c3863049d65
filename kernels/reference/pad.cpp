#include "kernels/reference/pad.hpp"

#include <numeric>

namespace tenon::reference {

Array pad(const Array& array, const Dims& begin, const Dims& shape, double value) {
  Array result(shape, value);
  const Dims strides = dense_strides(shape);
  const int64_t first = std::inner_product(begin.begin(), begin.end(), strides.begin(), int64_t{0});
  for_each_offset(array.shape, strides, [&](int64_t index, int64_t offset) {
    result.data[first + offset] = array.data[index];
  });
  return result;
}

}  // namespace tenon::reference
