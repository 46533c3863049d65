// Applies an Affine to sums that are in registers, and stores them.

// Highway includes this once for each target.
#if defined(TENON_SIMD_AFFINE) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_AFFINE
#undef TENON_SIMD_AFFINE
#else
#define TENON_SIMD_AFFINE
#endif

#include <array>

#include "kernels/simd/maths-inl.hpp"
#include "kernels/simd/matrix/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

/// 6 x 4 sums fill 32 registers, and 6 x 2 fill 16, with room for one row of the panel.
inline constexpr int panel_vectors = HWY_REGISTERS >= 32 ? 4 : 2;

/// A block of sums, in row-major order, whose last vector of each row has `last` lanes in use.
/// `affine.addend` and `result` point at the block's first row.
template <int rows, int vectors>
HWY_INLINE void store_affine(std::array<Vec, size_t{rows} * vectors>& sums, const Affine& affine,
                             const Tile& result, int64_t last) {
  // Masked moves are free on AVX-512, and slow elsewhere.
  const auto is_partial = [&](int vector) {
    return vector == vectors - 1 && (HWY_TARGET <= HWY_AVX3 || last < lanes);
  };
  const auto load = [&](const float* row, int vector) TENON_VECTOR_LAMBDA {
    return is_partial(vector) ? hn::LoadN(floats, row + (vector * lanes), last)
                              : hn::LoadU(floats, row + (vector * lanes));
  };
  const auto by_column = [&](const float* operand, const auto& combine) TENON_VECTOR_LAMBDA {
    if (operand == nullptr) return;
    unrolled<vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
      const Vec value = load(operand, vector);
      unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
        sums[(row * vectors) + vector] = combine(sums[(row * vectors) + vector], value);
      });
    });
  };
  by_column(affine.scale, [](Vec sum, Vec scale) TENON_VECTOR_LAMBDA { return sum * scale; });
  by_column(affine.bias, [](Vec sum, Vec bias) TENON_VECTOR_LAMBDA { return sum + bias; });
  if (const Tile addend = affine.addend; addend.data != nullptr)
    unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      sums[i] = sums[i] + load(addend.row(i / vectors), i % vectors);
    });
  if (affine.clamps())
    unrolled<rows * vectors>(
        [&](auto i) TENON_VECTOR_LAMBDA { sums[i] = between(sums[i], affine.low, affine.high); });

  const Tile out = result;
  unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
    float* to = out.row(i / vectors) + (i % vectors * lanes);
    if (is_partial(i % vectors))
      hn::StoreN(sums[i], floats, to, last);
    else
      hn::StoreU(sums[i], floats, to);
  });
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
