#include "kernels/simd/winograd/weights.hpp"

#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/winograd/transforms.hpp"

namespace tenon::kernels::simd {
namespace {

using Factors = std::array<float, 3>;

// For each point: the powers that evaluate three taps there, over its distances to the other
// points.
std::vector<Factors> factors_for(int64_t m) {
  const std::vector<double> points =
      m == 4 ? std::vector<double>{0, near_point, -near_point, far_point, -far_point}
             : std::vector<double>{0, 1, -1};
  std::vector<Factors> rows;
  for (const double point : points) {
    double share = 1;
    for (const double other : points) share /= other == point ? 1 : point - other;
    rows.push_back({static_cast<float>(share), static_cast<float>(share * point),
                    static_cast<float>(share * point * point)});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

class PackKernel final : public Kernel {
 public:
  PackKernel(const WinogradWeights& layout, Layout given)
      : layout_(layout), given_(std::move(given)), factors_(factors_for(layout.m)) {
    traits_.implementation = "winograd_weights";
  }

  void run(const Arguments& arguments) const override {
    parallel_for(
        arguments.threads, layout_.panels * layout_.channels, [&](int64_t task, int /*thread*/) {
          const int64_t panel = task / layout_.channels;
          const int64_t channel = task % layout_.channels;
          float* packed = arguments.output<float>() + (channel * layout_.width);
          gather_taps(arguments.input<float>(0) + (channel * given_.strides[2]), panel, packed);
          transform_taps(panel, packed);
        });
  }

 private:
  void gather_taps(const float* weights, int64_t panel, float* packed) const {
    const Dims& strides = given_.strides;
    const int64_t first = panel * layout_.width;
    for (int64_t tap = 0; tap < WinogradWeights::taps; ++tap) {
      const float* from =
          weights + (tap / 3 * strides[0]) + (tap % 3 * strides[1]) + (first * strides[3]);
      float* to = packed + layout_.tap_offset(panel, tap);
      for (int64_t i = 0; i < layout_.width; ++i)
        to[i] = first + i < given_.shape[3] ? from[i * strides[3]] : 0;
    }
  }

  void combine(const Factors& factors, const float* from, int64_t distance, float* to) const {
    const float first = factors[0];
    const float second = factors[1];
    const float third = factors[2];
#pragma omp simd
    for (int64_t i = 0; i < layout_.width; ++i)
      to[i] =
          (first * from[i]) + (second * from[i + distance]) + (third * from[i + (2 * distance)]);
  }

  void transform_taps(int64_t panel, float* packed) const {
    std::array<float, widest * 4 * 3> line{};
    int64_t plane = 0;
    for (const Factors& down : factors_) {
      for (int64_t x = 0; x < 3; ++x)
        combine(down, packed + layout_.tap_offset(panel, x), 3 * layout_.matrix_floats(),
                &line.at(x * layout_.width));
      for (const Factors& across : factors_)
        combine(across, line.data(), layout_.width, packed + layout_.plane_offset(panel, plane++));
    }
  }

  WinogradWeights layout_;
  Layout given_;
  std::vector<Factors> factors_;
};

}  // namespace

Packing WinogradWeights::packing(const Layout& given) const {
  return {1, cat("Winograd F(", m, ",3) in panels of ", width),
          tap_offset(panels, 0) * sizeof(float), std::make_shared<PackKernel>(*this, given)};
}

}  // namespace tenon::kernels::simd
