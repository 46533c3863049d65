#pragma once

#include <span>

#include "kernels/simd/tiles.hpp"

// Vector loops on s32. Results round to nearest even, and saturate.
namespace tenon::kernels::simd {

struct S32Loops {
  /// The step's first operand is `from`, and its others are literals. `to` may be `from`.
  void (*apply)(const ir::Step& step, const std::int32_t* from, std::int32_t* to, int64_t count);
  /// For each channel, the largest of the pixels, or with a `divisor` their sum over it.
  void (*pool)(std::span<const std::int32_t* const> pixels, double divisor, std::int32_t* to,
               int64_t channels);
};

S32Loops s32_loops(Isa isa);

}  // namespace tenon::kernels::simd
