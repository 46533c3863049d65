#pragma once

#include "kernels/simd/matrix/gemm.hpp"
#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {

/// One row of the result of a depthwise convolution.
struct DepthwiseLine {
  const WindowAxis& width;
  int64_t channels;
  /// The rows of the image that the window covers. Padding is left out.
  std::span<const float* const> rows;
  const float* weights;  ///< [those rows, the kernel's width, channels]
  Tile result;
  Affine affine;
};

using DepthwiseFunction = void (*)(const DepthwiseLine&);
DepthwiseFunction depthwise_function(Isa isa, const WindowAxis& width);

}  // namespace tenon::kernels::simd
