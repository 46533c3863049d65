#pragma once

#include "kernels/simd/tiles.hpp"

namespace tenon::kernels::simd {

/// The functions below are fastest on a multiple of this many rows.
inline constexpr int64_t rows_together = 4;

/// The parts of a layer norm, each in at most two passes over a tile. The comments list operands.
struct NormFunctions {
  TileFunction mean;                 ///< x
  TileFunction variance;             ///< x
  TileFunction norm;                 ///< x, epsilon
  TileFunction affine_norm;          ///< x, epsilon, gamma, beta
  TileFunction gradient;             ///< x, dy, mean, inverse deviation
  TileFunction affine_gradient;      ///< The same, and gamma.
  TileFunction gamma_gradient;       ///< As for `gradient`, but it folds each column.
  TileFunction parameter_gradients;  ///< The same, and a place for the column sums of dy.
};

NormFunctions norm_functions(Isa isa);

}  // namespace tenon::kernels::simd
