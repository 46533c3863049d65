#pragma once

#include "kernels/simd/tiles.hpp"
#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {

/// Consecutive windows along the width of one image.
struct PoolRow {
  const void* image;  ///< At the first channel to pool.
  const WindowAxes& axes;
  std::array<int64_t, 3> place;  ///< Of the first window.
  bool count_padding;
};

/// Gives the tile a row for each window, and a column for each channel.
using PoolFunction = void (*)(const PoolRow& row, const Tile& results, Extent extent);

/// Null for a type that has none.
PoolFunction pool_function(Isa isa, DataType type, bool average);

}  // namespace tenon::kernels::simd
