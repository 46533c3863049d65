// Conversions between vectors of f32 and the types that tensors are stored in.

// Highway includes this once for each target.
#if defined(TENON_SIMD_CODECS) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_CODECS
#undef TENON_SIMD_CODECS
#else
#define TENON_SIMD_CODECS
#endif

#include "kernels/simd/maths-inl.hpp"
#include "tenon/logical_tensor.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

template <class T>
using Lanes = hn::Rebind<T, Floats>;
template <class T>
using VecOf = hn::Vec<Lanes<T>>;

/// `Raw` holds an element's bits. `encode` rounds to nearest even.
template <DataType type>
struct Codec;

template <>
struct Codec<DataType::f32> {
  using Raw = float;
  static HWY_INLINE Vec decode(Vec raw) { return raw; }
  static HWY_INLINE Vec encode(Vec x) { return x; }
};

template <>
struct Codec<DataType::bf16> {
  using Raw = std::uint16_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) {
    return hn::PromoteTo(floats, hn::BitCast(Lanes<hwy::bfloat16_t>(), raw));
  }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return hn::BitCast(Lanes<Raw>(), hn::DemoteTo(Lanes<hwy::bfloat16_t>(), x));
  }
};

/// A float format narrower than f32, converted by integer arithmetic. Without infinities only the
/// highest code is NaN, and overflow gives that.
template <class Bits, int exponent_bits, int fraction_bits, bool has_infinity>
struct SmallFloat {
  using Raw = Bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr int sign = 1 << (exponent_bits + fraction_bits);
  static constexpr int overflow = has_infinity ? sign - (1 << fraction_bits) : sign - 1;
  static constexpr int dropped_bits = 23 - fraction_bits;
  static constexpr int sign_distance = 31 - exponent_bits - fraction_bits;

  static HWY_INLINE hn::Vec<Ints> each(int value) { return hn::Set(ints, value); }
  // The f32 whose last bit is worth the smallest subnormal of this format.
  static HWY_INLINE hn::Vec<Ints> subnormal_anchor() {
    return each((127 + 1 - bias + dropped_bits) << 23);
  }

  static HWY_INLINE Vec decode(VecOf<Raw> raw) {
    const auto code = hn::PromoteTo(ints, raw);
    const auto size = code & each(sign - 1);
    const auto subnormal = hn::BitCast(ints, hn::BitCast(floats, subnormal_anchor() + size) -
                                                 hn::BitCast(floats, subnormal_anchor()));
    auto bits = hn::ShiftLeft<dropped_bits>(size) + each((127 - bias) << 23);
    bits = hn::IfThenElse(size < each(1 << fraction_bits), subnormal, bits);
    bits = hn::IfThenElse(size >= each(overflow), bits | each(255 << 23), bits);
    return hn::CopySignToAbs(hn::BitCast(floats, bits),
                             hn::BitCast(floats, hn::ShiftLeft<sign_distance>(code)));
  }

  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    const auto bits = hn::BitCast(ints, hn::Abs(x));
    const auto subnormal = hn::BitCast(ints, hn::Abs(x) + hn::BitCast(floats, subnormal_anchor())) -
                           subnormal_anchor();
    const auto odd = hn::ShiftRight<dropped_bits>(bits) & each(1);
    const auto normal = hn::ShiftRight<dropped_bits>(
        bits + odd + each((1 << (dropped_bits - 1)) - 1 - ((127 - bias) << 23)));
    auto code =
        hn::Min(hn::IfThenElse(bits < each((128 - bias) << 23), subnormal, normal), each(overflow));
    code = hn::IfThenElse(bits > each(255 << 23), each(sign - 1), code);
    return hn::DemoteTo(Lanes<Raw>(),
                        code | (hn::ShiftRight<sign_distance>(hn::BitCast(ints, x)) & each(sign)));
  }
};

template <>
struct Codec<DataType::f8_e4m3> : SmallFloat<std::uint8_t, 4, 3, false> {};
template <>
struct Codec<DataType::f8_e5m2> : SmallFloat<std::uint8_t, 5, 2, true> {};

#if HWY_TARGET <= HWY_AVX2
template <>
struct Codec<DataType::f16> {
  using Raw = std::uint16_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) {
    return hn::PromoteTo(floats, hn::BitCast(Lanes<hwy::float16_t>(), raw));
  }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return hn::BitCast(Lanes<Raw>(), hn::DemoteTo(Lanes<hwy::float16_t>(), x));
  }
};
#else
// Highway's emulation does not keep infinities and NaN.
template <>
struct Codec<DataType::f16> : SmallFloat<std::uint16_t, 5, 10, true> {};
#endif

/// Saturates and rounds: the sum has no bits left for a fraction.
HWY_INLINE VecOf<std::uint32_t> with_code_in_low_byte(Vec x, float low, float high) {
  return hn::BitCast(Lanes<std::uint32_t>(),
                     hn::Min(hn::Max(x, splat(low)), splat(high)) + splat(0x1.8p23F));
}

/// Saturates, and takes NaN as 0.
template <class Byte>
struct SmallInteger {
  using Raw = Byte;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) {
    return hn::ConvertTo(floats, hn::PromoteTo(ints, raw));
  }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    using Limits = std::numeric_limits<Byte>;
    // On x86 the lower bound replaces NaN, and for unsigned bytes that is 0 already.
    if constexpr (Limits::is_signed || !HWY_ARCH_X86) x = hn::IfThenZeroElse(hn::IsNaN(x), x);
    return hn::BitCast(Lanes<Raw>(),
                       hn::TruncateTo(Lanes<std::uint8_t>(),
                                      with_code_in_low_byte(x, Limits::min(), Limits::max())));
  }
};

template <>
struct Codec<DataType::s8> : SmallInteger<std::int8_t> {};
template <>
struct Codec<DataType::u8> : SmallInteger<std::uint8_t> {};

template <>
struct Codec<DataType::s32> {
  using Raw = std::int32_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) { return hn::ConvertTo(floats, raw); }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(x), x));
  }
};

template <>
struct Codec<DataType::s16> {
  using Raw = std::int16_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) { return SmallInteger<Raw>::decode(raw); }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return hn::DemoteTo(Lanes<Raw>(), Codec<DataType::s32>::encode(x));
  }
};

template <>
struct Codec<DataType::boolean> {
  using Raw = std::uint8_t;
  static HWY_INLINE Vec decode(VecOf<Raw> raw) {
    return hn::Min(Codec<DataType::u8>::decode(raw), splat(1));
  }
  static HWY_INLINE VecOf<Raw> encode(Vec x) {
    return Codec<DataType::u8>::encode(hn::IfThenZeroElse(x == splat(0), splat(1)));
  }
};

template <class C>
HWY_INLINE Vec load_as(const typename C::Raw* from) {
  return C::decode(hn::LoadU(Lanes<typename C::Raw>(), from));
}

/// Reads only `count` elements. The other lanes are zero.
template <class C>
HWY_INLINE Vec load_as(const typename C::Raw* from, std::int64_t count) {
  return C::decode(hn::LoadN(Lanes<typename C::Raw>(), from, count));
}

namespace fn {
HWY_INLINE Vec to_f16(Vec x) {
  return Codec<DataType::f16>::decode(Codec<DataType::f16>::encode(x));
}
}  // namespace fn

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
