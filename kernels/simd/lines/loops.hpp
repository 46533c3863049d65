#pragma once

#include "kernels/simd/lines/taps.hpp"

namespace tenon::kernels::simd {

/// Shuffles read this many floats past the end of a line.
inline constexpr int64_t line_slack = 2 * widest;

/// Vector loops over lines of f32.
struct LineLoops {
  /// A weighted sum, or the largest.
  struct Blend {
    /// Blends `from` into `line`, or starts it.
    void (*down)(float* line, const float* from, float weight, int64_t length, bool first);
    void (*across)(const Shuffles& shuffles, const float* line, float* results);
  };

  int64_t lanes;
  Blend sum;
  Blend largest;
  /// Lets a line, whose first element has the number `offset`, compete for each window's largest
  /// element. A window with no winner yet has -1. Both arrays are written in whole vectors.
  void (*compete)(const Shuffles& shuffles, const float* line, std::int32_t offset, float* best,
                  std::int32_t* winners);
};

LineLoops line_loops(Isa isa);

}  // namespace tenon::kernels::simd
