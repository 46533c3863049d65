#include <algorithm>
#include <limits>

#include "backend/threads.hpp"
#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

// sum[0..n) += factor * row[0..n)
void accumulate(double* __restrict sum, double factor, const double* __restrict row, int64_t n) {
#pragma omp simd
  for (int64_t i = 0; i < n; ++i) sum[i] += factor * row[i];
}

// Where each matrix of a broadcast batch starts.
Dims matrix_starts(const Array& array, const Dims& batch) {
  Dims starts;
  const Dims strides =
      broadcast_strides(array.shape, dense_strides(array.shape), rank_of(batch) + 2);
  for_each_offset(batch, strides,
                  [&](int64_t /*index*/, int64_t offset) { starts.push_back(offset); });
  return starts;
}

struct Tap {
  int64_t index;  // In the kernel.
  int64_t pixel;  // In the whole batch, or -1 outside the image.
  bool within_padding;
};

// Calls `visit(output pixel, tap)` for each tap of each window. Each pixel has one thread.
void for_each_tap(const Dims& image, const Dims& kernel, const ir::Sliding& window,
                  const Dims& space, const auto& visit) {
  const int64_t taps = element_count(kernel);
  const int64_t outputs = element_count(space);
  const int64_t inputs = element_count(tenon::slice(image, 1, -1));
  parallel_for(available_threads(), image[0] * outputs, [&](int64_t pixel, int /*thread*/) {
    for (int64_t index = 0; index < taps; ++index) {
      Tap tap{index, pixel / outputs * inputs, true};
      bool inside = true;
      int64_t place = pixel;
      int64_t step = index;
      int64_t stride = 1;
      for (size_t axis = kernel.size(); axis-- > 0;) {
        const int64_t extent = image[axis + 1];
        const int64_t at = (place % space[axis] * window.strides[axis]) +
                           (step % kernel[axis] * window.dilations[axis]) - window.pads_begin[axis];
        inside = inside && at >= 0 && at < extent;
        tap.within_padding = tap.within_padding && at < extent + window.pads_end[axis];
        tap.pixel += inside ? at * stride : 0;
        place /= space[axis];
        step /= kernel[axis];
        stride *= extent;
      }
      if (!inside) tap.pixel = -1;
      visit(pixel, tap);
    }
  });
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  const int64_t m = a.shape.end()[-2];
  const int64_t k = a.shape.back();
  const int64_t n = b.shape.back();
  const Dims batch = broadcast(tenon::slice(a.shape, 0, -2), tenon::slice(b.shape, 0, -2)).value();
  const Dims a_starts = matrix_starts(a, batch);
  const Dims b_starts = matrix_starts(b, batch);
  Array result(joined(batch, {m, n}));
  // A few rows at a time, so that each row of b is fetched once for them all.
  constexpr int64_t rows = 8;
  const int64_t blocks = ceil_div(m, rows);
  parallel_for(available_threads(), element_count(batch) * blocks,
               [&](int64_t task, int /*thread*/) {
                 const int64_t matrix = task / blocks;
                 const int64_t first = task % blocks * rows;
                 for (int64_t inner = 0; inner < k; ++inner) {
                   for (int64_t row = first; row < std::min(first + rows, m); ++row)
                     accumulate(result.data.data() + (((matrix * m) + row) * n),
                                a.data[a_starts[matrix] + (row * k) + inner],
                                b.data.data() + b_starts[matrix] + (inner * n), n);
                 }
               });
  return result;
}

Array convolve(const Array& image, const Array& weights, const ir::Sliding& window, int64_t groups,
               const Dims& space) {
  const int64_t channels_in = image.shape.back();
  const int64_t channels_out = weights.shape.back();
  const int64_t group_in = channels_in / groups;
  const int64_t group_out = channels_out / groups;
  Array result(joined(joined({image.shape[0]}, space), {channels_out}));
  for_each_tap(image.shape, tenon::slice(weights.shape, 0, -2), window, space,
               [&](int64_t pixel, const Tap& tap) {
                 for (int64_t group = 0; group < groups && tap.pixel >= 0; ++group) {
                   for (int64_t in = 0; in < group_in; ++in)
                     accumulate(result.data.data() + (pixel * channels_out) + (group * group_out),
                                image.data[(tap.pixel * channels_in) + (group * group_in) + in],
                                weights.data.data() +
                                    (((tap.index * group_in) + in) * channels_out) +
                                    (group * group_out),
                                group_out);
                 }
               });
  return result;
}

Array pool(const Array& image, const ir::Pool& op, const Dims& space) {
  const int64_t channels = image.shape.back();
  const Dims pixels = joined({image.shape[0]}, space);
  Array result(joined(pixels, {channels}),
               op.average ? 0 : -std::numeric_limits<double>::infinity());
  Array counts(joined(pixels, {1}));
  for_each_tap(image.shape, op.kernel, op.window, space, [&](int64_t pixel, const Tap& tap) {
    if (op.count_padding ? tap.within_padding : tap.pixel >= 0) ++counts.data[pixel];
    for (int64_t channel = 0; channel < channels && tap.pixel >= 0; ++channel) {
      double& value = result.data[(pixel * channels) + channel];
      value = compute(op.average ? ir::Fn::add : ir::Fn::max, value,
                      image.data[(tap.pixel * channels) + channel]);
    }
  });
  if (!op.average) return result;
  return map(result, counts, [](double sum, double count) { return sum / std::max(count, 1.0); });
}

}  // namespace tenon::reference
