// What the loops that multiply words have in common.

// Highway includes this once for each target.
#if defined(TENON_SIMD_DOTS) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_DOTS
#undef TENON_SIMD_DOTS
#else
#define TENON_SIMD_DOTS
#endif

#include "kernels/simd/codecs-inl.hpp"
#include "kernels/simd/matrix/affine-inl.hpp"
#include "kernels/simd/matrix/compressed_panel.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

template <class Lane>
HWY_INLINE VecOf<Lane> splat_word(const std::byte* from) {
  Lane word = 0;
  hwy::CopyBytes<word_bytes>(from, &word);
  return hn::Set(Lanes<Lane>(), word);
}

/// Exact on every target. The faster instruction of CPUs without VNNI saturates at 16 bits.
HWY_INLINE hn::Vec<Ints> add_byte_products(hn::Vec<Ints> sum, hn::Vec<Ints> unsigned_bytes,
                                           hn::Vec<Ints> signed_bytes) {
#if HWY_TARGET <= HWY_AVX3_DL
  // GCC converts the vector type around the intrinsic, and then keeps each sum twice and spills.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  return sum;
#else
  return hn::SumOfMulQuadAccumulate(
      ints, hn::BitCast(hn::Repartition<uint8_t, Floats>(), unsigned_bytes),
      hn::BitCast(hn::Repartition<int8_t, Floats>(), signed_bytes), sum);
#endif
}

/// Multiplies a fixed number of rows.
using RowsFunction = void (*)(const CompressedPanel&, const PreparedRows&, float* sums);

/// The zero points of a panel's unsigned codes.
HWY_INLINE Vec zeros_at(const CompressedPanel& panel, int64_t index) {
  return splat(panel.code_offset) +
         (panel.half_zeros
              ? load_as<Codec<DataType::f16>>(static_cast<const uint16_t*>(panel.zeros) + index)
              : hn::LoadU(floats, static_cast<const float*>(panel.zeros) + index));
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
