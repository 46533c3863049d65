#pragma once

#include <span>

#include "kernels/simd/tiles.hpp"

namespace tenon::kernels::simd {

/// One query's softmax so far.
struct RunningSoftmax {
  /// The largest score. It starts at the lowest finite number, so that -inf less it is not NaN.
  float top;
  float sum;  ///< Of exp(score - top).
};

/// One query's part of a tile of products, whose scores are `product * scale + mask`.
struct ScoreRow {
  const float* mask;  ///< May be null.
  int64_t visible;    ///< The scores after these count as -inf.
};

struct SoftmaxStep {
  Tile products;  ///< Replaced by the weights, which are f32 or bf16.
  int64_t columns;
  float scale;
  std::span<const ScoreRow> rows;
  RunningSoftmax* states;
  /// The weighted sums of values so far, in whole vectors. They are scaled to the new tops.
  Tile sums;
};

using SoftmaxFunction = void (*)(const SoftmaxStep&);

SoftmaxFunction softmax_function(Isa isa, DataType weights);

}  // namespace tenon::kernels::simd
