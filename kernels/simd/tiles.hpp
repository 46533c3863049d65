#pragma once

#include <cstdint>

#include "backend/program.hpp"
#include "tenon/logical_tensor.hpp"
#include "tenon/options.hpp"

// Vector loops over small blocks of f32. All tiling and threading is left to their callers.
namespace tenon::kernels::simd {

using std::int64_t;

/// The floats in the widest vector.
inline constexpr int64_t widest = 16;

/// A block of f32 with contiguous columns. Broadcasts cost no copy: with a `row_stride` of 0 all
/// rows are the same, and with a `step` of 0 a row is `widest` copies of its one value.
struct Tile {
  float* data;
  int64_t row_stride;
  int64_t step = 1;

  float* row(int64_t index) const { return data + (index * row_stride); }
};

/// A block of a tensor of any type. Distances are in elements.
struct Block {
  void* base;
  int64_t offset;
  int64_t row_stride;
  int64_t column_stride;
};

struct Extent {
  int64_t rows;
  int64_t columns;
};

/// `tiles[0]` gets the result, and may be one of the operands that follow it.
using TileFunction = void (*)(const Tile* tiles, Extent extent);
using TileTransfer = void (*)(const Tile& tile, const Block& block, Extent extent);

enum class Fold : std::uint8_t {
  sum,
  product,
  largest,
  smallest,
  /// Of the first operand less the second, which is laid out like the result and counts as 0
  /// where it is not finite.
  centred_sum,
  centred_squares,
};

/// Which elements of a tile a fold combines.
enum class Along : std::uint8_t {
  row,     ///< Those of each row, into a tile with a step of 0.
  column,  ///< Those of each column, into a single row.
};

TileFunction pointwise_function(Isa isa, ir::Fn fn);
TileFunction fold_function(Isa isa, Fold fold, Along along);
/// Null for a type that has none.
TileTransfer load_function(Isa isa, DataType type);
TileTransfer store_function(Isa isa, DataType type);
/// Fills a tile with the offsets of the block's elements, and reads no memory.
TileTransfer offsets_function(Isa isa);

}  // namespace tenon::kernels::simd
