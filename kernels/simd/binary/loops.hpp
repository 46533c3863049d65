#pragma once

#include "kernels/simd/tiles.hpp"

// Vector loops that make bits and compare them.
namespace tenon::kernels::simd {

/// The thresholds of all channels, repeated for `period + widest` floats, with `period >= widest`.
struct Thresholds {
  const float* values;
  int64_t period;
};

/// Sets bits [begin, end) from the same elements. `begin` is a multiple of 8.
using BinarizeFunction = void (*)(const void* from, Thresholds thresholds, std::uint8_t* to,
                                  int64_t begin, int64_t end);
/// Null for a type that has none.
BinarizeFunction binarize_function(Isa isa, DataType type);

/// The rows that a BitProductFunction takes at once.
inline constexpr int64_t bit_rows = 4;

struct BitOperands {
  const std::uint32_t* rows;    ///< [rows][words]
  const std::uint32_t* panels;  ///< [columns / widest][words][widest]
  int64_t words;
  float terms;  ///< The bits in use. All others are 0 on both sides.
};

/// Products of vectors of -1 and 1. Rows are rounded up to `bit_rows`, and columns to vectors.
using BitProductFunction = void (*)(const BitOperands& operands, const Tile& results,
                                    Extent extent);
BitProductFunction bit_product_function(Isa isa);

}  // namespace tenon::kernels::simd
