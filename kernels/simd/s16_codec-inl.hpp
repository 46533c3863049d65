// The conversion between vectors of f32 and s16.

// Highway includes this once for each target.
#if defined(TENON_SIMD_S16_CODEC) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_S16_CODEC
#undef TENON_SIMD_S16_CODEC
#else
#define TENON_SIMD_S16_CODEC
#endif

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

template <>
struct Codec<DataType::s16> {
  using Raw = std::int16_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) { return SmallInteger<Raw>::decode(raw); }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return hn::DemoteTo(Lanes<Raw>(), Codec<DataType::s32>::encode(x));
  }
};

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
