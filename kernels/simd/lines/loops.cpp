#include "kernels/simd/lines/loops.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/lines/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

template <bool largest>
HWY_INLINE Vec blend(Vec total, Vec value, Vec weight) {
  return largest ? fn::max(total, value) : hn::MulAdd(value, weight, total);
}

template <bool largest>
void blend_down(float* line, const float* from, float weight, int64_t length, bool first) {
  const auto update = [&](int64_t i, Vec value) HWY_ATTR {
    hn::StoreU(first ? value * splat(weight)
                     : blend<largest>(hn::LoadU(floats, line + i), value, splat(weight)),
               floats, line + i);
  };
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes) update(i, hn::LoadU(floats, from + i));
  if (i < length) update(i, hn::LoadN(floats, from + i, length - i));
}

struct Shuffled {
  HWY_INLINE Shuffled(const Shuffles::Pattern& pattern, const float* from)
      : offsets(hn::LoadU(ints, pattern.lanes.data())),
        weights(hn::LoadU(floats, pattern.weights.data())),
        values(hn::TwoTablesLookupLanes(floats, hn::LoadU(floats, from),
                                        hn::LoadU(floats, from + lanes),
                                        hn::IndicesFromVec(floats, offsets))) {}

  hn::Vec<Ints> offsets;
  Vec weights;
  Vec values;
};

template <bool largest>
void blend_across(const Shuffles& shuffles, const float* line, float* results) {
  const Shuffles::Step* const steps = shuffles.steps.data();
  const Shuffles::Pattern* const patterns = shuffles.patterns.data();
  size_t step = 0;
  int64_t left = shuffles.length;
  for (const size_t end : shuffles.ends) {
    Vec total = splat(largest ? -infinity : 0);
    for (; step < end; ++step) {
      const Shuffled taps(patterns[steps[step].pattern], line + steps[step].start);
      total = hn::IfThenElse(taps.weights != splat(0),
                             blend<largest>(total, taps.values, taps.weights), total);
    }
    if (left >= lanes)
      hn::StoreU(total, floats, results);
    else
      hn::StoreN(total, floats, results, left);
    results += lanes;
    left -= lanes;
  }
}

void compete(const Shuffles& shuffles, const float* line, std::int32_t offset, float* best,
             std::int32_t* winners) {
  size_t step = 0;
  for (const size_t end : shuffles.ends) {
    Vec top = hn::LoadU(floats, best);
    auto winner = hn::LoadU(ints, winners);
    for (; step < end; ++step) {
      const auto [start, pattern] = shuffles.steps[step];
      const Shuffled taps(shuffles.patterns[pattern], line + start);
      const auto vacant = hn::RebindMask(floats, winner < hn::Zero(ints));
      const auto holds = hn::AndNot(vacant, hn::Or(hn::IsNaN(top), taps.values <= top));
      const auto wins = hn::AndNot(holds, taps.weights != splat(0));
      top = hn::IfThenElse(wins, taps.values, top);
      winner = hn::IfThenElse(hn::RebindMask(ints, wins),
                              taps.offsets + hn::Set(ints, offset + start), winner);
    }
    hn::StoreU(top, floats, best);
    hn::StoreU(winner, ints, winners);
    best += lanes;
    winners += lanes;
  }
}

}  // namespace

LineLoops all_line_loops() {
  return {lanes,
          {blend_down<false>, blend_across<false>},
          {blend_down<true>, blend_across<true>},
          compete};
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

LineLoops line_loops(Isa isa) { return TENON_BUILD_FOR(isa, all_line_loops)(); }

}  // namespace tenon::kernels::simd
#endif
