#pragma once

#include <algorithm>
#include <optional>

#include "kernels/simd/attention/online_softmax.hpp"
#include "kernels/simd/matrix/left_rows.hpp"
#include "kernels/simd/runner.hpp"

namespace tenon::kernels::simd {

/// Calls `visit(i, offset, count)` for each run of evenly spaced rows of a tensor.
void for_each_run(Range rows, const Dims& shape, const Dims& strides, const auto& visit) {
  for (int64_t row = rows.begin; row < rows.end;) {
    const int64_t count = std::min(rows.end - row, shape.back() - (row % shape.back()));
    visit(row - rows.begin, offset_of(row, shape, strides), count);
    row += count;
  }
}

/// Calls `visit(i, offset)` for consecutive rows of a tensor. It divides only where an axis wraps.
void for_each_row(Range rows, const Dims& shape, const Dims& strides, const auto& visit) {
  for_each_run(rows, shape, strides, [&](int64_t first, int64_t offset, int64_t count) {
    for (int64_t i = 0; i < count; ++i) visit(first + i, offset + (i * strides[shape.size() - 1]));
  });
}

/// The program that turns the products of queries and keys into scores. A scale, an added mask and
/// a causal mask are left to the softmax, which applies them for free. The runner does all else.
/// Rows count through the batch and the queries.
class Scoring {
 public:
  static std::string refusal(const Problem& problem, const Dims& shape);

  /// For scores of this shape, in tiles of this size.
  Scoring(const Problem& problem, const Dims& shape, Extent tile);

  size_t workspace_bytes() const {
    return whole_.workspace_bytes() + (before_causal_ ? before_causal_->workspace_bytes() : 0);
  }

  /// What depends on the values of scalars.
  struct Plan {
    const Runner* runner = nullptr;
    float scale = 1;
    const float* mask = nullptr;
    bool causal = false;  ///< Only a fill of -inf lets keys be skipped.
  };
  Plan plan(const Arguments& arguments) const;

  /// Writes each row's view of all the keys.
  void view(const Arguments& arguments, const Plan& plan, Range rows, ScoreRow* views) const;

 private:
  // A literal, or an input that does not vary from key to key.
  struct Number {
    ir::Operand operand;
    TileTransfer load = nullptr;
    Dims strides = {};

    float at(const Arguments& arguments, int64_t row, const Dims& rows) const;
  };

  class Reader;

  Dims rows_;
  int64_t keys_;
  Runner whole_;
  std::optional<Runner> before_causal_;
  std::optional<Number> scale_;
  bool divides_ = false;
  std::optional<size_t> mask_;
  Dims mask_strides_;
  std::optional<Number> last_visible_;
  std::optional<Number> fill_;
};

}  // namespace tenon::kernels::simd
