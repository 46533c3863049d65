#include "kernels/simd/matrix/compressed_panel.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/compressed_panel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

using Unsigned = hn::RebindToUnsigned<Floats>;
constexpr int64_t width = panel_vectors * lanes;

template <int bits>
struct Codes {
  static constexpr int per_word = 32 / bits;

  // A code is masked where it lies and not shifted down, so it comes out this many times too
  // large. Masks run on every vector port, and shifts do not. Only the top code has to move.
  static constexpr float excess(int place) {
    return place + 1 == per_word ? 1 : static_cast<float>(1U << (place * bits));
  }

  template <int place>
  static HWY_INLINE Vec extract(hn::Vec<Unsigned> word) {
    constexpr uint32_t mask = ((1U << bits) - 1) << (place * bits);
    return hn::ConvertTo(
        floats, hn::BitCast(ints, place + 1 == per_word ? hn::ShiftRight<32 - bits>(word)
                                                        : word & hn::Set(Unsigned(), mask)));
  }

  static void expand(const CompressedPanel& panel, int64_t begin, int64_t end, float* to) {
    for (int64_t word = begin / per_word; word * per_word < end;) {
      const int64_t group = word / panel.group_words;
      const int64_t last =
          std::min((group + 1) * panel.group_words, (end + per_word - 1) / per_word);
      for (int64_t column = 0; column < width; column += lanes) {
        const Vec scale = hn::LoadU(floats, panel.scales + (group * width) + column);
        const Vec zero = zeros_at(panel, (group * width) + column);
        for (int64_t i = word; i < last; ++i) {
          const auto codes = hn::LoadU(Unsigned(), panel.words + (i * width) + column);
          unrolled<per_word>([&](auto place) TENON_VECTOR_LAMBDA {
            const Vec weight =
                hn::MulSub(extract<place>(codes), splat(1 / excess(place)), zero) * scale;
            hn::StoreU(weight, floats, to + (((i * per_word) + place - begin) * width) + column);
          });
        }
      }
      word = last;
    }
  }

  static void prepare(const CompressedPanel& panel, const float* from, int64_t depth,
                      const PreparedRows& to, int64_t row) {
    std::array<float, widest> factors{};
    for (int i = 0; i < widest; ++i) factors[i] = 1 / excess(i % per_word);
    const int64_t size = panel.group_words * per_word;
    for (int64_t group = 0; group < panel.groups; ++group) {
      Vec sum = hn::Zero(floats);
      for (int64_t i = 0; i < size; i += lanes) {
        const int64_t count = std::min(lanes, size - i);
        const int64_t at = (group * size) + i;
        const Vec x = hn::LoadN(floats, from + at, std::clamp<int64_t>(depth - at, 0, count));
        hn::StoreN(x * hn::LoadU(floats, factors.data() + (i % widest)), floats,
                   reinterpret_cast<float*>(to.from(row).values) + at, count);
        sum = sum + x;
      }
      to.from(row).groups[group] = {hn::ReduceSum(floats, sum), 1};
    }
  }

  // The sum of x (code - zero) scale is (the sum of x code, less zero times the sum of x) scale.
  template <int rows>
  static void multiply_rows(const CompressedPanel& panel, const PreparedRows& left, float* totals) {
    constexpr int chains = rows == 1 ? 2 : 1;  // Enough sums in flight to hide the latency.
    constexpr int64_t ahead = 4096 / sizeof(uint32_t);
    const int64_t row_stride = left.row_bytes / word_bytes;
    const uint32_t* words = panel.words;
    const auto* x = reinterpret_cast<const float*>(left.values);
    std::fill_n(totals, rows * width, 0);
    for (int64_t group = 0; group < panel.groups; ++group) {
      std::array<Vec, size_t{chains} * rows * panel_vectors> sums;
      sums.fill(hn::Zero(floats));
      unrolled<(width + 15) / 16>([&](auto line) TENON_VECTOR_LAMBDA {
        __builtin_prefetch(panel.scales + ((group + 2) * width) + (line * 16));
      });
      for (const float* end = x + (panel.group_words * per_word); x != end;
           x += per_word, words += width) {
        unrolled<(width + 15) / 16>([&](auto line) TENON_VECTOR_LAMBDA {
          __builtin_prefetch(words + ahead + (line * 16));
        });
        unrolled<per_word * panel_vectors>([&](auto step) TENON_VECTOR_LAMBDA {
          constexpr int place = step / panel_vectors;
          constexpr int vector = step % panel_vectors;
          const Vec codes = extract<place>(hn::LoadU(Unsigned(), words + (vector * lanes)));
          unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
            Vec& sum = sums[((((place % chains) * rows) + row) * panel_vectors) + vector];
            sum = hn::MulAdd(codes, splat(x[(row * row_stride) + place]), sum);
          });
        });
      }
      unrolled<rows * panel_vectors>([&](auto i) TENON_VECTOR_LAMBDA {
        const int64_t parameter = (group * width) + (i % panel_vectors * lanes);
        const Vec sum =
            chains == 1 ? sums[i] : sums[i] + sums[sums.size() / 2 + (i % (sums.size() / 2))];
        const Vec centred =
            hn::NegMulAdd(zeros_at(panel, parameter),
                          splat(left.groups[(i / panel_vectors * panel.groups) + group].sum), sum);
        hn::StoreU(hn::MulAdd(centred, hn::LoadU(floats, panel.scales + parameter),
                              hn::LoadU(floats, totals + (i * lanes))),
                   floats, totals + (i * lanes));
      });
    }
  }

  static void multiply(const CompressedPanel& panel, const PreparedRows& rows, int64_t count,
                       float* sums) {
    constexpr std::array<RowsFunction, 4> by_count{&multiply_rows<1>, &multiply_rows<2>,
                                                   &multiply_rows<3>, &multiply_rows<4>};
    by_count.at(count - 1)(panel, rows, sums);
  }

  static constexpr RowLoops loops{prepare, multiply, 4, sizeof(float)};
};

}  // namespace

RowLoops find_row_loops(int bits) { return bits == 4 ? Codes<4>::loops : Codes<8>::loops; }
PanelExpander find_expander(int bits) { return bits == 4 ? Codes<4>::expand : Codes<8>::expand; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

RowLoops float_row_loops(Isa isa, int bits) { return TENON_BUILD_FOR(isa, find_row_loops)(bits); }
PanelExpander panel_expander(Isa isa, int bits) {
  return TENON_BUILD_FOR(isa, find_expander)(bits);
}

}  // namespace tenon::kernels::simd
#endif
