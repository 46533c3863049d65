#include "kernels/simd/s32/loops.hpp"

#include <limits>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/s32/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::ScalableTag<double>;
using Wide = hn::Vec<Doubles>;
constexpr Doubles doubles;
constexpr hn::Rebind<std::int32_t, Doubles> codes;
constexpr int64_t double_lanes = hn::MaxLanes(doubles);

// Fills `to` with `value(load)`, where `load(row)` gives the same positions of another row.
template <class Value>
HWY_INLINE void fill_row(std::int32_t* to, int64_t count, const Value& value) {
  const auto rounded = [](Wide x) HWY_ATTR {
    return hn::DemoteTo(codes, hn::Round(hn::IfThenZeroElse(hn::IsNaN(x), x)));
  };
  int64_t i = 0;
  const auto whole = [&](const std::int32_t* row)
                         HWY_ATTR { return hn::PromoteTo(doubles, hn::LoadU(codes, row + i)); };
  const auto rest = [&](const std::int32_t* row) HWY_ATTR {
    return hn::PromoteTo(doubles, hn::LoadN(codes, row + i, count - i));
  };
  for (; i + double_lanes <= count; i += double_lanes)
    hn::StoreU(rounded(value(whole)), codes, to + i);
  if (i < count) hn::StoreN(rounded(value(rest)), codes, to + i, count - i);
}

void apply_step(const ir::Step& step, const std::int32_t* from, std::int32_t* to, int64_t count) {
  const Wide zero = hn::Zero(doubles);
  const Wide b = hn::Set(doubles, step.slots[1].literal());
  const Wide c = hn::Set(doubles, step.slots[2].literal());
  fill_row(to, count, [&, fn = step.fn](const auto& load) HWY_ATTR {
    const Wide x = load(from);
    switch (fn) {
      case ir::Fn::abs: return hn::Abs(x);
      case ir::Fn::square: return x * x;
      case ir::Fn::leaky_relu: return hn::IfThenElse(x > zero, x, x * b);
      default: return hn::Min(hn::Max(x, b), c);
    }
  });
}

void pool_pixels(std::span<const std::int32_t* const> pixels, double divisor, std::int32_t* to,
                 int64_t channels) {
  const bool average = divisor != 0;
  fill_row(to, channels, [&](const auto& load) HWY_ATTR {
    Wide total = hn::Set(doubles, average ? 0 : std::numeric_limits<std::int32_t>::min());
    for (const std::int32_t* pixel : pixels)
      total = average ? total + load(pixel) : hn::Max(total, load(pixel));
    return average ? total / hn::Set(doubles, divisor) : total;
  });
}

}  // namespace

S32Loops find_s32_loops() { return {apply_step, pool_pixels}; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

S32Loops s32_loops(Isa isa) { return TENON_BUILD_FOR(isa, find_s32_loops)(); }

}  // namespace tenon::kernels::simd
#endif
