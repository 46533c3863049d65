// Vector maths on f32. NaN passes through every function. The polynomials are minimax fits, each
// noted with its interval and its largest relative error before rounding.

// Highway includes this once for each target.
#if defined(TENON_SIMD_MATHS) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SIMD_MATHS
#undef TENON_SIMD_MATHS
#else
#define TENON_SIMD_MATHS
#endif

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats floats;
inline constexpr Ints ints;
inline constexpr std::int64_t lanes = hn::MaxLanes(floats);
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// Calls `body` with each constant below `count`, so that arrays indexed by it stay in registers.
template <int count, class Body>
HWY_INLINE void unrolled(const Body& body) {
  [&]<int... index>(std::integer_sequence<int, index...>) HWY_ATTR __attribute__((always_inline)) {
    (body(std::integral_constant<int, index>()), ...);
  }(std::make_integer_sequence<int, count>());
}

/// Marks a lambda that works on vectors.
#undef TENON_VECTOR_LAMBDA
#define TENON_VECTOR_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_INLINE Vec splat(float value) { return hn::Set(floats, value); }

// These keep a NaN in x. On x86, max and min return their second operand if either is NaN.
HWY_INLINE Vec at_least(Vec x, Vec bound) {
  return HWY_ARCH_X86 ? hn::Max(bound, x) : hn::IfThenElse(x < bound, bound, x);
}
HWY_INLINE Vec at_most(Vec x, Vec bound) {
  return HWY_ARCH_X86 ? hn::Min(bound, x) : hn::IfThenElse(x > bound, bound, x);
}
HWY_INLINE Vec between(Vec x, float low, float high) {
  return at_most(at_least(x, splat(low)), splat(high));
}

/// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
HWY_INLINE Vec polynomial(Vec x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0)
    return splat(constant);
  else
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
}

/// Vectors that take each step together. The steps of a long function wait for one another, and a
/// CPU does not look far enough ahead to overlap whole calls.
template <size_t count>
using Vecs = std::array<Vec, count>;

template <size_t count, class Body>
HWY_INLINE Vecs<count> each(const Body& body) {
  Vecs<count> results;
  unrolled<count>([&](auto i) TENON_VECTOR_LAMBDA { results[i] = body(i); });
  return results;
}

template <size_t count, class... Higher>
HWY_INLINE Vecs<count> polynomial(const Vecs<count>& x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return each<count>([&](auto /*i*/) TENON_VECTOR_LAMBDA { return splat(constant); });
  } else {
    const Vecs<count> rest = polynomial(x, higher...);
    return each<count>(
        [&](auto i) TENON_VECTOR_LAMBDA { return hn::MulAdd(rest[i], x[i], splat(constant)); });
  }
}

/// x 2^n, for whole n up to 128. Where 2^n is no normal number, it may count as 0 or infinity.
HWY_INLINE Vec times_power_of_two(Vec x, Vec n) {
#if HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(x, n);
#else
  const auto exponent = hn::Max(hn::ConvertInRangeTo(ints, n) + hn::Set(ints, 127), hn::Zero(ints));
  return x * hn::BitCast(floats, hn::ShiftLeft<23>(exponent));
#endif
}

/// x 2^n, for any whole n within [-250, 250].
HWY_INLINE Vec times_any_power_of_two(Vec x, Vec n) {
  if constexpr (HWY_TARGET <= HWY_AVX3) return times_power_of_two(x, n);
  const Vec half = hn::Floor(n * splat(0.5F));
  return times_power_of_two(times_power_of_two(x, half), n - half);
}

/// Splits exp(x) into 2^n (1 + result).
HWY_INLINE Vec exp_parts(Vec x, Vec& n) {
  constexpr float ln2_high = 0x1.62ep-1F;  // Short, so that n times it is exact.
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  n = hn::Round(x * splat(std::numbers::log2e_v<float>));
  const Vec r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x));
  // [-ln(2)/2, ln(2)/2], 1.4e-8.
  return hn::MulAdd(polynomial(r, 0.5F, 0.16666543F, 0.0416662822F, 0.00836657729F, 0.00139464393F),
                    r * r, r);
}

/// 2^x. [-1/2, 1/2], 9.2e-8.
template <class V>
HWY_INLINE V exp2_near_zero(const V& x) {
  return polynomial(x, 1, 0.693146978F, 0.240222421F, 0.0555073374F, 0.00967151264F,
                    0.00132647271F);
}

/// 2^x, for x within [-250, 128], and within the limits of times_power_of_two.
HWY_INLINE Vec exp2(Vec x) {
  const Vec n = hn::Round(x);
  return times_power_of_two(exp2_near_zero(x - n), n);
}

/// The lowest argument of exp2_of, for which it gives 0.
inline constexpr float vanishing_exponent = HWY_TARGET <= HWY_AVX3 ? -200 : -127;

/// 2^x, for x from vanishing_exponent to 127.
template <size_t count>
HWY_INLINE Vecs<count> exp2_of(const Vecs<count>& x) {
  if constexpr (HWY_TARGET <= HWY_AVX3)
    return each<count>([&](auto i) TENON_VECTOR_LAMBDA { return exp2(x[i]); });
  // Adding this rounds x, and leaves the biased exponent in the lowest bits.
  const Vec shift = splat(0x1.8p23F + 127);
  const auto shifted = each<count>([&](auto i) TENON_VECTOR_LAMBDA { return x[i] + shift; });
  const auto fractions = exp2_near_zero(
      each<count>([&](auto i) TENON_VECTOR_LAMBDA { return x[i] - (shifted[i] - shift); }));
  return each<count>([&](auto i) TENON_VECTOR_LAMBDA {
    return fractions[i] * hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(ints, shifted[i])));
  });
}

template <size_t count>
HWY_INLINE Vecs<count> gelu_erf_of(const Vecs<count>& x) {
  // log2 of the normal distribution's tail beyond a. [0, 7], 7.6e-7 up to 3.3 and as small
  // absolutely from there on.
  const auto a =
      each<count>([&](auto i) TENON_VECTOR_LAMBDA { return at_most(hn::Abs(x[i]), splat(7)); });
  const auto tails =
      exp2_of(polynomial(a, -0.999999239F, -1.15114285F, -0.458919138F, -0.0532899479F,
                         0.00807135832F, -0.000795769829F, 4.24681187e-05F, -8.30695771e-07F));
  return each<count>([&](auto i) TENON_VECTOR_LAMBDA {
    const Vec tail = hn::IfThenElseZero(x[i] > splat(-7), tails[i]);
    return x[i] * hn::IfNegativeThenElse(x[i], tail, splat(1) - tail);
  });
}

/// exp(x) - 1, for x below 88.
HWY_INLINE Vec expm1(Vec x) {
  Vec n;
  const Vec fraction = exp_parts(at_least(x, splat(-20)), n);
  const Vec power = times_power_of_two(splat(1), n);
  return hn::MulAdd(fraction, power, power - splat(1));
}

/// log((1 + s) / (1 - s)), for s within [-0.172, 0.172].
HWY_INLINE Vec log_of_ratio(Vec s) {
  // 8.1e-10.
  return (s + s) * polynomial(s * s, 1, 0.333333882F, 0.199887708F, 0.149358639F);
}

/// sin(x + quarters pi / 2).
template <int quarters>
HWY_INLINE Vec shifted_sine(Vec x) {
  // Further out, three floats are too little of pi. Without fused multiplies, that comes sooner.
  if (!hn::AllTrue(floats, hn::Abs(x) < splat(HWY_NATIVE_FMA ? 1e6F : 1))) {
    std::array<float, lanes> each;
    hn::StoreU(x, floats, each.data());
    for (float& value : each) value = quarters == 0 ? std::sin(value) : std::cos(value);
    return hn::LoadU(floats, each.data());
  }
  constexpr long double quarter = std::numbers::pi_v<long double> / 2;
  constexpr auto high = static_cast<float>(quarter);
  constexpr auto middle = static_cast<float>(quarter - high);
  constexpr auto low = static_cast<float>(quarter - high - middle);
  const Vec n = hn::Round(x * splat(1 / quarter));
  const Vec r = hn::NegMulAdd(n, splat(low),
                              hn::NegMulAdd(n, splat(middle), hn::NegMulAdd(n, splat(high), x)));
  // Taylor's series. [-0.9, 0.9], 1e-8.
  const Vec sine = r * polynomial(r * r, 1, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880);
  const Vec cosine =
      polynomial(r * r, 1, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
  const auto quadrant = hn::ConvertInRangeTo(ints, n) + hn::Set(ints, quarters);
  const auto has = [&](int bit) HWY_ATTR {
    return hn::RebindMask(floats, hn::TestBit(quadrant, hn::Set(ints, bit)));
  };
  const Vec size = hn::IfThenElse(has(1), cosine, sine);
  return hn::IfThenElse(has(2), hn::Neg(size), size);
}

// The functions of a Program, under the names of ir::Fn.
namespace fn {

HWY_INLINE Vec copy(Vec x) { return x; }
HWY_INLINE Vec abs(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec square(Vec x) { return x * x; }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec round(Vec x) { return hn::Round(x); }
HWY_INLINE Vec sin(Vec x) { return shifted_sine<0>(x); }
HWY_INLINE Vec cos(Vec x) { return shifted_sine<1>(x); }
HWY_INLINE Vec add(Vec a, Vec b) { return a + b; }
HWY_INLINE Vec sub(Vec a, Vec b) { return a - b; }
HWY_INLINE Vec mul(Vec a, Vec b) { return a * b; }
HWY_INLINE Vec div(Vec a, Vec b) { return a / b; }
HWY_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Vec max(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vec min(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }
HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }
HWY_INLINE Vec equal(Vec a, Vec b) { return hn::IfThenElseZero(a == b, splat(1)); }
HWY_INLINE Vec greater(Vec a, Vec b) { return hn::IfThenElseZero(a > b, splat(1)); }
HWY_INLINE Vec greater_equal(Vec a, Vec b) { return hn::IfThenElseZero(a >= b, splat(1)); }
HWY_INLINE Vec select(Vec condition, Vec a, Vec b) {
  return hn::IfThenElse(condition == splat(0), b, a);
}

HWY_INLINE Vec to_bf16(Vec x) {
  return hn::PromoteTo(floats, hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, Floats>(), x));
}

HWY_INLINE Vec exp(Vec x) {
  Vec n;
  const Vec fraction = exp_parts(between(x, -105, 89), n);
  return times_any_power_of_two(fraction + splat(1), n);
}

HWY_INLINE Vec log(Vec x) {
  // x = m 2^e, with m between the square roots of 1/2 and 2.
  const auto tiny = x < splat(std::numeric_limits<float>::min());
  const auto bits = hn::BitCast(ints, hn::IfThenElse(tiny, x * splat(0x1p24F), x));
  const auto e =
      hn::ShiftRight<23>(bits - hn::BitCast(ints, splat(std::numbers::sqrt2_v<float> / 2)));
  const Vec m = hn::BitCast(floats, bits - hn::ShiftLeft<23>(e));
  const Vec exponent = hn::ConvertTo(floats, e) - hn::IfThenElseZero(tiny, splat(24));
  const Vec result = hn::MulAdd(exponent, splat(std::numbers::ln2_v<float>),
                                log_of_ratio((m - splat(1)) / (m + splat(1))));
  const Vec special = hn::IfThenElse(x == splat(0), splat(-infinity),
                                     hn::IfThenElse(x < splat(0), hn::NaN(floats), x));
  return hn::IfThenElse(hn::And(x > splat(0), x < splat(infinity)), result, special);
}

HWY_INLINE Vec pow(Vec x, Vec y) {
  const auto whole = hn::Round(y) == y;
  const Vec half = y * splat(0.5F);
  const Vec size = hn::IfThenElse(hn::Or(y == splat(0), hn::Abs(x) == splat(1)), splat(1),
                                  exp(y * log(hn::Abs(x))));
  const Vec result =
      hn::IfThenElse(hn::And(whole, hn::Round(half) != half), hn::CopySignToAbs(size, x), size);
  return hn::IfThenElse(hn::AndNot(whole, hn::And(x<splat(0), x> splat(-infinity))),
                        hn::NaN(floats), result);
}

HWY_INLINE Vec relu(Vec x) { return at_least(x, splat(0)); }
HWY_INLINE Vec leaky_relu(Vec x, Vec slope) { return hn::IfThenElse(x > splat(0), x, x * slope); }
HWY_INLINE Vec elu(Vec x, Vec alpha) {
  return hn::IfThenElse(x > splat(0), x, alpha * expm1(at_most(x, splat(0))));
}
HWY_INLINE Vec hard_swish(Vec x) {
  return x * between(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), 0, 1);
}

HWY_INLINE Vec tanh(Vec x) {
  // e = exp(2x) - 1. The result is flat where rounding the exponent would matter.
  const Vec exponent = between(x * splat(2 * std::numbers::log2e_v<float>), -29, 29);
  const Vec n = hn::Round(exponent);
  const Vec r = exponent - n;
  const Vec power = times_power_of_two(splat(1), n);
  // (2^r - 1) / r. [-1/2, 1/2], 1.1e-8.
  const Vec slope = polynomial(r, 0.693147188F, 0.240226498F, 0.0555035743F, 0.0096182375F,
                               0.00133907355F, 0.000154035123F);
  const Vec e = hn::MulAdd(slope, r * power, power - splat(1));
  return e / (e + splat(2));
}

/// numerator / (1 + exp(-x))
HWY_INLINE Vec times_sigmoid(Vec numerator, Vec x) {
  return numerator / (splat(1) + exp2(between(x * splat(-std::numbers::log2e_v<float>), -64, 128)));
}
HWY_INLINE Vec sigmoid(Vec x) { return times_sigmoid(splat(1), x); }
HWY_INLINE Vec swish(Vec x) { return times_sigmoid(x, x); }

HWY_INLINE Vec gelu_tanh(Vec x) {
  constexpr float scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return times_sigmoid(x, x * polynomial(x * x, scale, scale * 0.044715F));
}

HWY_INLINE Vec gelu_erf(Vec x) { return gelu_erf_of<1>({x})[0]; }

HWY_INLINE Vec softplus(Vec x) {
  // log(1 + e), without first rounding a small e into the 1.
  const Vec e = exp(hn::Neg(hn::Abs(x)));
  const auto large = e > splat(std::numbers::sqrt2_v<float> - 1);
  const Vec s =
      hn::IfThenElse(large, e - splat(1), e) / (e + hn::IfThenElse(large, splat(3), splat(2)));
  return relu(x) + (log_of_ratio(s) + hn::IfThenElseZero(large, splat(std::numbers::ln2_v<float>)));
}

HWY_INLINE Vec mish(Vec x) {
  const Vec e = exp(at_most(x, splat(20)));
  const Vec n = e * (e + splat(2));
  return x * (n / (n + splat(2)));
}

}  // namespace fn
}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
