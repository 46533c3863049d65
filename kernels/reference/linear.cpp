#include <algorithm>
#include <cmath>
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
                  const Dims& space, const auto& visit, int threads = available_threads()) {
  const int64_t taps = element_count(kernel);
  const int64_t outputs = element_count(space);
  const int64_t inputs = element_count(tenon::slice(image, 1, -1));
  parallel_for(threads, image[0] * outputs, [&](int64_t pixel, int /*thread*/) {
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

// The same for the taps inside the image, in order, so that `visit` may write wherever it likes.
// `places` is the shape of the result of sliding.
void for_each_tap_inside(const Dims& image, const Dims& kernel, const ir::Sliding& window,
                         const Dims& places, const auto& visit) {
  for_each_tap(
      image, kernel, window, tenon::slice(places, 1, -1),
      [&](int64_t pixel, const Tap& tap) {
        if (tap.pixel >= 0) visit(pixel, tap);
      },
      1);
}

// Calls `visit(input channel, first output channel of its group, first weight)` for one tap.
void for_each_weight_row(const Dims& weights, int64_t channels_in, const Tap& tap,
                         const auto& visit) {
  const int64_t group_in = weights.end()[-2];
  for (int64_t in = 0, out = 0; in < channels_in; out += weights.back() * group_in / channels_in)
    for (int64_t row = 0; row < group_in; ++row, ++in)
      visit(in, out, (((tap.index * group_in) + row) * weights.back()) + out);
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

Array deconvolve(const Array& image, const Array& weights, const ir::Sliding& window,
                 int64_t groups, const Dims& space) {
  const int64_t channels_in = image.shape.back();
  const int64_t channels_out = weights.shape.back();
  Array result(joined(joined({image.shape[0]}, space), {channels_out}));
  for_each_tap_inside(result.shape, tenon::slice(weights.shape, 0, -2), window, image.shape,
                      [&](int64_t pixel, const Tap& tap) {
                        for_each_weight_row(
                            weights.shape, channels_in, tap,
                            [&](int64_t in, int64_t out, int64_t weight) {
                              accumulate(result.data.data() + (tap.pixel * channels_out) + out,
                                         image.data[(pixel * channels_in) + in],
                                         weights.data.data() + weight, channels_out / groups);
                            });
                      });
  return result;
}

Array weights_gradient(const Array& image, const Array& gradient, const ir::Sliding& window,
                       const Dims& shape) {
  const int64_t channels_in = image.shape.back();
  Array result(shape);
  for_each_tap_inside(
      image.shape, tenon::slice(shape, 0, -2), window, gradient.shape,
      [&](int64_t pixel, const Tap& tap) {
        for_each_weight_row(shape, channels_in, tap, [&](int64_t in, int64_t out, int64_t weight) {
          accumulate(result.data.data() + weight, image.data[(tap.pixel * channels_in) + in],
                     gradient.data.data() + (pixel * shape.back()) + out,
                     shape.back() * shape.end()[-2] / channels_in);
        });
      });
  return result;
}

Array spread(const Array& gradient, const ir::Spread& op, const Dims& shape) {
  const int64_t channels = shape.back();
  Array counts(tenon::slice(gradient.shape, 0, -1));
  for_each_tap(shape, op.kernel, op.window, tenon::slice(gradient.shape, 1, -1),
               [&](int64_t pixel, const Tap& tap) {
                 if (op.count_padding ? tap.within_padding : tap.pixel >= 0) ++counts.data[pixel];
               });
  Array result(shape);
  for_each_tap_inside(
      shape, op.kernel, op.window, gradient.shape, [&](int64_t pixel, const Tap& tap) {
        accumulate(result.data.data() + (tap.pixel * channels), 1 / counts.data[pixel],
                   gradient.data.data() + (pixel * channels), channels);
      });
  return result;
}

Array unpool(const Array& image, const Array& gradient, const ir::Unpool& op) {
  const int64_t channels = image.shape.back();
  Dims winners(gradient.size(), -1);
  for_each_tap_inside(
      image.shape, op.kernel, op.window, gradient.shape, [&](int64_t pixel, const Tap& tap) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          int64_t& winner = winners[(pixel * channels) + channel];
          const int64_t rival = (tap.pixel * channels) + channel;
          if (winner < 0 ||
              !(std::isnan(image.data[winner]) || image.data[rival] <= image.data[winner]))
            winner = rival;
        }
      });
  Array result(image.shape);
  for (int64_t i = 0; i < gradient.size(); ++i)
    if (winners[i] >= 0) result.data[winners[i]] += gradient.data[i];
  return result;
}

Array resample(Array image, const ir::Resample& op, const Dims& shape) {
  for (int64_t axis = 1; axis < image.rank() - 1; ++axis) {
    Dims resized = image.shape;
    resized[axis] = shape[axis];
    Array result(resized);
    const int64_t inner = element_count(tenon::slice(resized, axis + 1, image.rank()));
    const int64_t places = (op.transposed ? image : result).shape[axis];
    const auto from = static_cast<double>((op.transposed ? result : image).shape[axis]);
    const auto to = static_cast<double>(places);
    const auto connect = [&](int64_t place, double source, double weight) {
      const auto pixel = static_cast<int64_t>(source);
      for (int64_t outer = 0; outer < element_count(tenon::slice(resized, 0, axis)) && weight != 0;
           ++outer)
        accumulate(result.data.data() +
                       (((outer * shape[axis]) + (op.transposed ? pixel : place)) * inner),
                   weight,
                   image.data.data() +
                       (((outer * image.shape[axis]) + (op.transposed ? place : pixel)) * inner),
                   inner);
    };
    for (int64_t place = 0; place < places && from > 0; ++place) {
      const auto at = static_cast<double>(place);
      double x = op.align_corners ? at * (from - 1) / std::max(to - 1, 1.0)
                                  : ((at + 0.5) * from / to) - 0.5;
      x = std::clamp(op.linear ? x : std::round(x), 0.0, from - 1);
      connect(place, std::floor(x), 1 - (x - std::floor(x)));
      connect(place, std::ceil(x), x - std::floor(x));
    }
    image = std::move(result);
  }
  return image;
}

}  // namespace tenon::reference
