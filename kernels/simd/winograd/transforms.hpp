#pragma once

#include <array>

#include "kernels/simd/tiles.hpp"

// Winograd's F(m, 3), which makes m x m outputs of a 3x3 convolution from (m + 2)^2 products.
// Polynomials are evaluated at 0, at infinity, and at 1 and -1 for m = 2. For m = 4 the usual
// points 1 and 2 give way to 5/8 and 3/2, which cost the same with FMA and lose fewer bits.
namespace tenon::kernels::simd {

inline constexpr float near_point = 0.625F;
inline constexpr float far_point = 1.5F;
inline constexpr int most_planes_of_tile = 36;

struct WinogradLoops {
  /// From the pixels of a patch in row-major order, to a row of `to` for each plane.
  void (*transform_input)(const float* const* pixels, int64_t channels, const Tile& to);
  /// From a row for each plane, to a row for each output pixel. Returns whether all are finite.
  bool (*transform_output)(const Tile& planes, int64_t channels, const Tile& to);
};

WinogradLoops winograd_loops(Isa isa, int64_t m);

}  // namespace tenon::kernels::simd
