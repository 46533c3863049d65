#include "kernels/simd/winograd/transforms.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/winograd/transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

template <size_t size>
using Line = std::array<Vec, size>;

constexpr float a = near_point;
constexpr float b = far_point;

HWY_INLINE Vec plus(Vec sum, float factor, Vec x) { return hn::MulAdd(splat(factor), x, sum); }

// With P(x) the product of (x - p) over the finite points, the result for point p applies the
// coefficients of P(x) / (x - p), and the one for infinity those of P(x).
HWY_INLINE Line<4> to_points(const Line<4>& d) {
  return {d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]};
}

HWY_INLINE Line<6> to_points(const Line<6>& d) {
  const Vec even_a = plus(d[4], -b * b, d[2]);
  const Vec odd_a = plus(d[3], -b * b, d[1]);
  const Vec even_b = plus(d[4], -a * a, d[2]);
  const Vec odd_b = plus(d[3], -a * a, d[1]);
  const auto ends = [&](int i) TENON_VECTOR_LAMBDA {
    return plus(plus(d[i + 4], -(a * a) - (b * b), d[i + 2]), a * a * b * b, d[i]);
  };
  return {ends(0),
          plus(even_a, a, odd_a),
          plus(even_a, -a, odd_a),
          plus(even_b, b, odd_b),
          plus(even_b, -b, odd_b),
          ends(1)};
}

// Output i weighs the product at point p by p^i.
HWY_INLINE Line<2> to_outputs(const Line<4>& m) {
  return {m[0] + (m[1] + m[2]), (m[1] - m[2]) + m[3]};
}

HWY_INLINE Line<4> to_outputs(const Line<6>& m) {
  const Vec even_a = m[1] + m[2];
  const Vec odd_a = m[1] - m[2];
  const Vec even_b = m[3] + m[4];
  const Vec odd_b = m[3] - m[4];
  return {m[0] + even_a + even_b, plus(splat(a) * odd_a, b, odd_b),
          plus(splat(a * a) * even_a, b * b, even_b),
          plus(plus(m[5], a * a * a, odd_a), b * b * b, odd_b)};
}

// Transforms the columns of a square, and then its rows.
template <size_t side>
HWY_INLINE void transform(const auto& line_transform, const auto& load, const auto& store) {
  using Result = decltype(line_transform(Line<side>()));
  constexpr int size = std::tuple_size_v<Result>;
  std::array<Result, side> columns;
  unrolled<side>([&](auto x) TENON_VECTOR_LAMBDA {
    Line<side> column;
    unrolled<side>([&](auto y) TENON_VECTOR_LAMBDA { column[y] = load((y * side) + x); });
    columns[x] = line_transform(column);
  });
  unrolled<size>([&](auto y) TENON_VECTOR_LAMBDA {
    Line<side> row;
    unrolled<side>([&](auto x) TENON_VECTOR_LAMBDA { row[x] = columns[x][y]; });
    const Result result = line_transform(row);
    unrolled<size>([&](auto x) TENON_VECTOR_LAMBDA { store((y * size) + x, result[x]); });
  });
}

template <size_t side>
void transform_input(const float* const* pixels, int64_t channels, const Tile& to) {
  const Tile planes = to;
  const auto run = [&](int64_t channel, const auto& load) TENON_VECTOR_LAMBDA {
    transform<side>([](const auto& line) TENON_VECTOR_LAMBDA { return to_points(line); },
                    [&](int pixel) TENON_VECTOR_LAMBDA { return load(pixels[pixel] + channel); },
                    [&](int plane, Vec value) TENON_VECTOR_LAMBDA {
                      hn::StoreU(value, floats, planes.row(plane) + channel);
                    });
  };
  int64_t channel = 0;
  for (; channel + lanes <= channels; channel += lanes)
    run(channel, [](const float* from) TENON_VECTOR_LAMBDA { return hn::LoadU(floats, from); });
  if (channel < channels)
    run(channel, [&](const float* from)
                     TENON_VECTOR_LAMBDA { return hn::LoadN(floats, from, channels - channel); });
}

template <size_t side>
bool transform_output(const Tile& planes, int64_t channels, const Tile& to) {
  const Tile from = planes;
  const Tile pixels = to;
  bool finite = true;
  for (int64_t channel = 0; channel < channels; channel += lanes) {
    std::array totals{hn::Zero(floats), hn::Zero(floats)};
    transform<side>(
        [](const auto& line) TENON_VECTOR_LAMBDA { return to_outputs(line); },
        [&](int plane) TENON_VECTOR_LAMBDA { return hn::LoadU(floats, from.row(plane) + channel); },
        [&](int pixel, Vec value) TENON_VECTOR_LAMBDA {
          hn::StoreU(value, floats, pixels.row(pixel) + channel);
          totals[pixel % 2] = totals[pixel % 2] + value;
        });
    finite &=
        hn::AllFalse(floats, hn::AndNot(hn::IsFinite(totals[0] + totals[1]),
                                        hn::FirstN(floats, std::min(lanes, channels - channel))));
  }
  return finite;
}

}  // namespace

WinogradLoops find_winograd(int64_t m) {
  return m == 4 ? WinogradLoops{transform_input<6>, transform_output<6>}
                : WinogradLoops{transform_input<4>, transform_output<4>};
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

WinogradLoops winograd_loops(Isa isa, int64_t m) { return TENON_BUILD_FOR(isa, find_winograd)(m); }

}  // namespace tenon::kernels::simd
#endif
