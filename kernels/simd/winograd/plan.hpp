#pragma once

#include <optional>

#include "kernels/simd/winograd/weights.hpp"

namespace tenon::kernels::simd {

/// How a convolution is cut into tiles of m x m outputs, and shared among threads.
struct WinogradPlan {
  WinogradWeights weights;
  int64_t tiles_down;
  int64_t tiles_across;
  int64_t tiles;  ///< In the whole batch.
  int64_t tile_parts;
  int64_t panel_parts;
  int64_t block_tiles;  ///< These go through all three stages together.
};

/// The fastest plan by an estimate of cycles, or nothing if direct convolution would be as fast.
std::optional<WinogradPlan> plan_winograd(const Problem& problem, const Gemm& gemm);

}  // namespace tenon::kernels::simd
