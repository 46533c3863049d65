// Highway includes this once for each target.
#if defined(TENON_SIMD_TRANSPOSE) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_TRANSPOSE
#undef TENON_SIMD_TRANSPOSE
#else
#define TENON_SIMD_TRANSPOSE
#endif

#include <array>
#include <bit>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

using Square = std::array<Vec, lanes>;

/// Each round interleaves the first half of the rows with the second, like a perfect shuffle of
/// cards.
HWY_INLINE void transpose(Square& rows) {
  unrolled<std::countr_zero(size_t{lanes})>([&](auto /*round*/) TENON_VECTOR_LAMBDA {
    const Square before = rows;
    unrolled<lanes / 2>([&](auto i) TENON_VECTOR_LAMBDA {
      rows[2 * i] = hn::InterleaveWholeLower(floats, before[i], before[i + (lanes / 2)]);
      rows[(2 * i) + 1] = hn::InterleaveWholeUpper(floats, before[i], before[i + (lanes / 2)]);
    });
  });
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
