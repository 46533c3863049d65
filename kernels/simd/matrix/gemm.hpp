#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/simd/tiles.hpp"

// The one matrix micro-kernel. It counts the inner dimension in 32-bit words, which hold one f32,
// two bf16, four bytes (unsigned on the left and signed on the right), or two s16.
namespace tenon::kernels::simd {

inline constexpr int64_t word_bytes = 4;
/// The rows that the micro-kernel takes at a time, or a multiple of them.
inline constexpr int64_t gemm_rows = 6;

/// Rows of words. The stride is in bytes.
struct Words {
  const std::byte* data;
  int64_t stride;
};

/// What becomes of sums while they are still in registers:
/// `clamp(sum * scale + bias + addend, low, high)`. What is null is left out.
struct Affine {
  const float* scale = nullptr;  ///< For each column.
  const float* bias = nullptr;   ///< For each column.
  Tile addend = {nullptr, 0};    ///< May be the result itself.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// For the block that starts this much further on.
  Affine at(int64_t row, int64_t column) const {
    const auto moved = [&](auto* operand, int64_t rows = 0) {
      return operand == nullptr ? nullptr : operand + rows + column;
    };
    return {moved(scale),
            moved(bias),
            {moved(addend.data, row * addend.row_stride), addend.row_stride},
            low,
            high};
  }
  bool clamps() const { return low != Affine().low || high != Affine().high; }
};

/// Equal runs of memory, a fixed number of bytes apart.
struct Upcoming {
  std::span<const std::byte> first = {};
  int64_t runs = 1;
  int64_t stride = 0;
};

/// Replaces up to `gemm_rows` rows of whole vectors with a function of them.
using Activation = void (*)(const Tile& block, Extent extent);

/// Any number of rows times one panel of columns.
struct PanelProduct {
  Words left;  ///< `depth` words for each row.
  /// For each word of depth, one word for each column, readable in whole vectors, which for
  /// integers are aligned.
  Words right;
  int64_t depth;
  Extent extent;
  Tile result;
  Affine affine = {};
  const std::int32_t* start = nullptr;  ///< What each column's integer sum starts from.
  int64_t start_stride = 0;             ///< Between rows, if each has starts of its own.
  /// Whether to store integer sums as they are, in whole vectors, for a later product to start
  /// from.
  bool keeps_integers = false;
  /// Memory to fetch into the L2 cache meanwhile, a little with each step.
  Upcoming next = {};
  bool cold_result = false;         ///< Whether the result and addend are worth prefetching.
  Activation activation = nullptr;  ///< Runs on each block of the result as soon as it is stored.
};

struct Gemm {
  void (*multiply)(const PanelProduct&) = nullptr;
  int64_t lanes = 0;
  int64_t panel_width = 0;
  /// For f32 and s16: applies an Affine to sums made otherwise, of up to a panel's width.
  void (*finish)(const Tile& sums, const Affine& affine, const Tile& result,
                 Extent extent) = nullptr;
  bool sums_integers = false;
};

/// For a left side of f32, bf16, s16 or u8. `multiply` is null if this CPU has no such arithmetic.
Gemm gemm_for(Isa isa, DataType type);
/// For words of two 16-bit integers. `multiply` is null unless that is faster than bytes.
Gemm widened_gemm_for(Isa isa);

}  // namespace tenon::kernels::simd
