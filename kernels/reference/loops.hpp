#pragma once

#include "backend/ops.hpp"
#include "kernels/reference/array.hpp"

// The loops that the references of spec ops and of internal ops share.
namespace tenon::reference {

Array reshape(Array array, Dims shape);
Array permute(const Array& array, const Dims& order);
Array expand(const Array& array, const Dims& shape);
Array slice(const Array& array, int64_t axis, int64_t start, int64_t extent, int64_t step = 1);
/// From a source and its indices.
Array pick(const Arrays& inputs, int64_t axis, bool from_end);
Array sequence(const Dims& shape, int64_t start, int64_t step);
Array concat(const Arrays& parts, int64_t axis);
/// Each position's coordinate on `axis`.
Array coordinates(const Dims& shape, int64_t axis);

/// `function` of each element.
Array map(Array array, const std::function<double(double)>& function);
/// `function` of each pair of elements, with broadcasting.
Array map(const Array& a, const Array& b, const std::function<double(double, double)>& function);
/// A pointwise function of one, two or three numbers.
double compute(ir::Fn fn, double a, double b = 0, double c = 0);
/// The same on arrays, with broadcasting.
Array compute(ir::Fn fn, const Arrays& operands);
/// A reduction over `axes`, which keep extent 1, or a softmax over them.
Array along(ir::Fn fn, const Array& array, const Dims& axes);

/// As ir::Dequantize.
Array dequantize(Array codes, const Array& scales, const Array& zeros);

struct Moments {
  Array mean;
  Array variance;
};
Moments moments(const Array& array, const Dims& axes);

/// [batch..., M, K] times [batch..., K, N].
Array matmul(const Array& a, const Array& b);
/// Takes the layouts of ir::Convolution, and the spatial extents of the result.
Array convolve(const Array& image, const Array& weights, const ir::Sliding& window, int64_t groups,
               const Dims& space);
Array pool(const Array& image, const ir::Pool& op, const Dims& space);
Array deconvolve(const Array& image, const Array& weights, const ir::Sliding& window,
                 int64_t groups, const Dims& space);
Array weights_gradient(const Array& image, const Array& gradient, const ir::Sliding& window,
                       const Dims& shape);
Array spread(const Array& gradient, const ir::Spread& op, const Dims& shape);
Array unpool(const Array& image, const Array& gradient, const ir::Unpool& op);
Array resample(Array image, const ir::Resample& op, const Dims& shape);

}  // namespace tenon::reference
