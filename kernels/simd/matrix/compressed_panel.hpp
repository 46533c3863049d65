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

/// Rows of the left side, in the form that a `multiply` reads.
struct PreparedRows {
  struct Group {
    float sum;
    float scale;  ///< If the values are rounded to codes.
  };

  std::byte* values;
  Group* groups;
  int64_t row_bytes;
  int64_t row_groups;

  PreparedRows from(int64_t row) const {
    return {values + (row * row_bytes), groups + (row * row_groups), row_bytes, row_groups};
  }
};

/// Multiplies straight from the packed form.
struct RowLoops {
  /// Fills one row of `to` from `depth` contiguous values. Only the panel's sizes are read.
  void (*prepare)(const CompressedPanel& panel, const float* from, int64_t depth,
                  const PreparedRows& to, int64_t row) = nullptr;
  /// Fills `count` whole rows of `sums`.
  void (*multiply)(const CompressedPanel& panel, const PreparedRows& rows, int64_t count,
                   float* sums) = nullptr;
  int64_t most_rows = 0;
  int64_t value_bytes = 0;
};

/// In f32.
RowLoops float_row_loops(Isa isa, int bits);
/// With the rows rounded to 8 bits. The functions are null where that would gain nothing.
RowLoops quantized_row_loops(Isa isa, int bits);

/// Writes rows [begin, end) of the panel as f32. `begin` starts a word.
using PanelExpander = void (*)(const CompressedPanel& panel, int64_t begin, int64_t end, float* to);
PanelExpander panel_expander(Isa isa, int bits);

}  // namespace tenon::kernels::simd
