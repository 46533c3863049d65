#include "kernels/simd/depthwise/line.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/depthwise/line.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/affine-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// Neighbouring pixels of the result, whose sums stay in registers. Each vector of the image is
// loaded once for all the `taps` that meet it. With one tap at a time, any window can be run.
template <int taps, int stride, int pixels>
class Pixels {
 public:
  static void run(const DepthwiseLine& line, int64_t first) {
    constexpr int vectors = panel_vectors / 2;
    const int64_t x = (first * line.width.stride) - line.width.pad_begin;
    const uint32_t inside = columns_inside(line.width, x);
    int64_t channel = 0;
    for (; channel + (vectors * lanes) <= line.channels; channel += vectors * lanes)
      convolve<vectors, false>(line, first, x, inside, channel);
    for (; channel < line.channels; channel += lanes)
      convolve<1, true>(line, first, x, inside, channel);
  }

 private:
  static constexpr int columns = ((pixels - 1) * stride) + taps;

  static int64_t column_distance(const WindowAxis& width) { return taps == 1 ? width.stride : 1; }

  // One bit for each column, from `x` on, that is not padding.
  static HWY_INLINE uint32_t columns_inside(const WindowAxis& width, int64_t x) {
    const int64_t distance = column_distance(width);
    if (x >= 0 && x + ((columns - 1) * distance) < width.input) return ~0U;
    const auto left_of = [&](int64_t edge) {
      const int64_t count = distance == 1 ? edge - x : (edge - x + distance - 1) / distance;
      return (1U << std::clamp<int64_t>(count, 0, columns)) - 1;
    };
    return left_of(width.input) & ~left_of(0);
  }

  template <int vectors, bool partial>
  static HWY_INLINE void convolve(const DepthwiseLine& line, int64_t first, int64_t x,
                                  uint32_t inside, int64_t channel) {
    const int64_t channels = line.channels;
    const int64_t last = partial ? std::min(lanes, channels - channel) : lanes;
    const auto load = [&](const float* from, int vector) TENON_VECTOR_LAMBDA {
      return partial ? hn::LoadN(floats, from, last) : hn::LoadU(floats, from + (vector * lanes));
    };
    std::array<Vec, size_t{pixels} * vectors> sums;
    unrolled<pixels * vectors>([&](auto i) TENON_VECTOR_LAMBDA { sums[i] = hn::Zero(floats); });

    const float* weights = line.weights + channel;
    const int64_t step = column_distance(line.width) * channels;
    const auto add_taps = [&](const float* row, int64_t start, uint32_t used) TENON_VECTOR_LAMBDA {
      std::array<Vec, size_t{taps} * vectors> factors;
      unrolled<taps * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
        factors[i] = load(weights + (i / vectors * channels), i % vectors);
      });
      weights += taps * channels;
      int64_t offset = (start * channels) + channel;
      // Otherwise GCC works out each address and each test beforehand, and spills them all.
      asm("" : "+r"(offset), "+r"(used) : "r"(row));
      unrolled<columns>([&](auto column) TENON_VECTOR_LAMBDA {
        if (HWY_LIKELY((used & (1U << column)) != 0))
          add_column<column, vectors>(sums, factors, [&](int vector) TENON_VECTOR_LAMBDA {
            return load(row + offset, vector);
          });
        offset += step;
      });
    };
    for (const float* row : line.rows) {
      add_taps(row, x, inside);
      for (int64_t tap = 1; taps == 1 && tap < line.width.kernel; ++tap) {
        const int64_t start = x + (tap * line.width.dilation);
        add_taps(row, start, columns_inside(line.width, start));
      }
    }
    store_affine<pixels, vectors>(sums, line.affine.at(first, channel),
                                  {line.result.row(first) + channel, line.result.row_stride}, last);
  }

  template <int column, int vectors>
  static HWY_INLINE void add_column(auto& sums, const auto& factors, const auto& load) {
    unrolled<vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
      const Vec value = load(vector);
      unrolled<taps>([&](auto tap) TENON_VECTOR_LAMBDA {
        constexpr int start = column - tap;
        if constexpr (start >= 0 && start % stride == 0 && start / stride < pixels) {
          Vec& sum = sums[(start / stride * vectors) + vector];
          sum = hn::MulAdd(value, factors[(tap * vectors) + vector], sum);
        }
      });
    });
  }
};

template <int taps, int stride>
void convolve_line(const DepthwiseLine& line) {
  const int64_t end = line.width.output;
  int64_t x = 0;
  unrolled<4>([&](auto size) TENON_VECTOR_LAMBDA {
    constexpr int pixels = std::array{7, 4, 2, 1}[size];
    for (; x + pixels <= end; x += pixels) Pixels<taps, stride, pixels>::run(line, x);
  });
}

}  // namespace

DepthwiseFunction find_depthwise(const WindowAxis& width) {
  const auto is = [&](int64_t kernel, int64_t stride) {
    return width.kernel == kernel && width.stride == stride && width.dilation == 1;
  };
  if (is(3, 1)) return convolve_line<3, 1>;
  if (is(3, 2)) return convolve_line<3, 2>;
  if (is(5, 1)) return convolve_line<5, 1>;
  if (is(5, 2)) return convolve_line<5, 2>;
  if (is(7, 1)) return convolve_line<7, 1>;
  return convolve_line<1, 1>;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

DepthwiseFunction depthwise_function(Isa isa, const WindowAxis& width) {
  return TENON_BUILD_FOR(isa, find_depthwise)(width);
}

}  // namespace tenon::kernels::simd
#endif
