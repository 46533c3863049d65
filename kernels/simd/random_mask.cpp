#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/random_mask.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<uint32_t, 16> words;
using Words = hn::Vec<decltype(words)>;

HWY_INLINE Words each(uint64_t bits) { return hn::Set(words, static_cast<uint32_t>(bits)); }

// Philox4x32 with ten rounds, on one counter in each lane.
HWY_INLINE void philox(Words& a, Words& b, Words& c, Words& d, uint64_t key) {
  for (uint64_t round = 0; round < 10; ++round) {
    const Words first = a;
    a = hn::Xor3(hn::MulHigh(c, each(0xCD9E8D57)), b, each(key + (round * 0x9E3779B9)));
    b = c * each(0xCD9E8D57);
    c = hn::Xor3(hn::MulHigh(first, each(0xD2511F53)), d,
                 each((key >> 32U) + (round * 0xBB67AE85)));
    d = first * each(0xD2511F53);
  }
}

}  // namespace

// Each counter serves four elements, whose bytes of the mask make one word. With an offset of 0,
// oneDNN has other counters, and the four share one draw.
void draw_mask(uint64_t seed, uint64_t offset, uint32_t threshold, int64_t begin, int64_t end,
               uint8_t* mask) {
  constexpr int64_t step = 4 * hn::MaxLanes(words);
  const hn::Repartition<uint8_t, decltype(words)> bytes;
  const uint64_t key = offset == 0 ? (seed << 32U) | static_cast<uint32_t>(seed) : seed;
  for (int64_t first = begin; first < end; first += step) {
    Words c = each(first) + hn::ShiftLeft<2>(hn::Iota(words, 0));
    Words a = offset == 0 ? c : each(offset);
    Words b = offset == 0 ? c + each(1) : each(offset >> 32U);
    Words d = offset == 0 ? c + each(3) : each(static_cast<uint64_t>(first) >> 32U);
    philox(a, b, c, d, key);
    if (offset == 0) a = b = d = c;
    const Words kept = hn::IfThenElseZero(a > each(threshold), each(1)) |
                       hn::IfThenElseZero(b > each(threshold), each(0x100)) |
                       hn::IfThenElseZero(c > each(threshold), each(0x10000)) |
                       hn::IfThenElseZero(d > each(threshold), each(0x1000000));
    hn::StoreN(hn::BitCast(bytes, kept), bytes, mask + first, std::min(step, end - first));
  }
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

class RandomMaskKernel final : public Kernel {
 public:
  explicit RandomMaskKernel(const Problem& problem)
      : elements_(problem.outputs[0].elements()),
        draw_(TENON_BUILD_FOR(problem.target.isa, draw_mask)) {
    traits_.implementation = cat("simd:philox:", problem.target.isa);
  }

  void run(const Arguments& arguments) const override {
    constexpr int64_t block = 8192;
    const double probability = *arguments.input<float>(2);
    const auto threshold =
        static_cast<uint32_t>((probability < 1 ? std::max(probability, 0.0) : 1) * UINT32_MAX);
    parallel_for(arguments.threads, ceil_div(elements_, block), [&](int64_t task, int /*thread*/) {
      draw_(*arguments.input<uint64_t>(0), *arguments.input<uint64_t>(1), threshold, task * block,
            std::min(elements_, (task + 1) * block), arguments.output<uint8_t>());
    });
  }

 private:
  int64_t elements_;
  decltype(&HWY_STATIC_DISPATCH(draw_mask)) draw_;
};

}  // namespace

Offer random_mask(const Problem& problem) {
  const Layout& mask = problem.outputs[0];
  if (!mask.same_as(Layout::dense(DataType::boolean, mask.shape)))
    return refuse("its result is not row-major");
  return offer<RandomMaskKernel>(problem);
}

}  // namespace tenon::kernels::simd
#endif
