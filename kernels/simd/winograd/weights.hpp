#pragma once

#include "kernels/problem.hpp"
#include "kernels/simd/matrix/gemm.hpp"

namespace tenon::kernels::simd {

/// 3x3 weights for F(m, 3). Each panel of output channels is one matrix for each plane. After all
/// the panels come the nine taps of each as they were, for tiles that must be computed directly.
struct WinogradWeights {
  static constexpr int64_t taps = 9;

  int64_t m;
  int64_t channels;  ///< Of the input.
  int64_t panels;
  int64_t width;

  int64_t planes() const { return (m + 2) * (m + 2); }
  int64_t matrix_floats() const { return channels * width; }
  int64_t plane_offset(int64_t panel, int64_t plane) const {
    return ((panel * planes()) + plane) * matrix_floats();
  }
  int64_t tap_offset(int64_t panel, int64_t tap) const {
    return plane_offset(panels, (panel * taps) + tap);
  }

  Packing packing(const Layout& given) const;
};

}  // namespace tenon::kernels::simd
