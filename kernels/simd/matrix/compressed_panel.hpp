#pragma once

#include "kernels/simd/matrix/gemm.hpp"

// Vector loops over one panel of packed 4-bit or 8-bit weights.
namespace tenon::kernels::simd {

/// All arrays are as wide as the micro-kernel's panel. A word holds the unsigned codes of
/// consecutive depths of one column, from its low end up, and a group is a whole number of words.
struct CompressedPanel {
  const std::uint32_t* words;
  const float* scales;  ///< A row for each group.
  const void* zeros;    ///< A row for each group, of f16 or f32.
  bool half_zeros;
  float code_offset;  ///< What was added to the codes to make them unsigned.
  int64_t group_words;
  int64_t groups;
};

/// Rows of the left side, made ready by `prepare`.
struct PreparedRows {
  float* values;      ///< `groups * group_words` words' worth of depth for each row.
  float* group_sums;  ///< `groups` for each row.
  int64_t count;
};

inline constexpr int64_t most_prepared_rows = 4;

struct CompressedLoops {
  /// Writes rows [begin, end) of the panel as f32. `begin` starts a word.
  void (*expand)(const CompressedPanel& panel, int64_t begin, int64_t end, float* to);
  /// Fills one row of `to` from `depth` contiguous values. Only the panel's sizes are read.
  void (*prepare)(const CompressedPanel& panel, const float* from, int64_t depth,
                  const PreparedRows& to, int64_t row);
  /// Multiplies straight from the packed form, and fills whole rows of `sums`.
  void (*multiply)(const CompressedPanel& panel, const PreparedRows& rows, float* sums);
  /// Applies an Affine to one row of a panel's width.
  void (*finish_row)(const float* sums, const Affine& affine, float* to, int64_t columns);
};

CompressedLoops compressed_loops(Isa isa, int bits);

}  // namespace tenon::kernels::simd
