// Compressed weights times rows that are rounded to 8 bits, group by group.

#include <algorithm>
#include <bit>

#include "kernels/simd/matrix/compressed_panel.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3 | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/quantized_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX2
namespace {

constexpr int64_t width = panel_vectors * lanes;

template <int rows>
using Sums = std::array<hn::Vec<Ints>, size_t{rows} * panel_vectors>;

#if HWY_TARGET == HWY_AVX2
// Each lane holds two sums of 16 bits, and a word of 4-bit codes adds four products to each.
constexpr int words_per_short_sum = std::numeric_limits<int16_t>::max() / (4 * 15 * 127);

// Given intrinsics, GCC moves the products ahead of the sums, and runs out of registers.
template <bool starts>
HWY_INLINE void add_short_products(hn::Vec<Ints>& sum, hn::Vec<Ints> codes, hn::Vec<Ints> values) {
  hn::Vec<Ints> products;
  if constexpr (starts)
    asm volatile("vpmaddubsw %2, %1, %0" : "=x"(sum.raw) : "x"(codes.raw), "x"(values.raw));
  else
    asm volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                 : "+x"(sum.raw), "=&x"(products.raw)
                 : "x"(codes.raw), "x"(values.raw));
}
#endif

// The codes are the unsigned side of the dot product, straight from their words. Masking a word of
// 4-bit codes gives the four of even depth, and then the four of odd depth; the rows follow suit.
template <int bits>
struct QuantizedRows {
  static constexpr int per_word = 32 / bits;
  static constexpr int halves = per_word / 4;

  static void prepare(const CompressedPanel& panel, const float* from, int64_t depth,
                      const PreparedRows& to, int64_t row) {
    static constexpr std::array<int32_t, 16> evens_first{0, 2,  4,  6,  1, 3,  5,  7,
                                                         8, 10, 12, 14, 9, 11, 13, 15};
    const int64_t size = panel.group_words * per_word;
    const PreparedRows own = to.from(row);
    for (int64_t group = 0; group < panel.groups; ++group) {
      const int64_t end = std::min((group + 1) * size, depth);
      const auto load = [&](int64_t at) TENON_VECTOR_LAMBDA {
        return hn::LoadN(floats, from + at, std::clamp<int64_t>(end - at, 0, lanes));
      };
      // As integers, NaN is above all sizes, and so reaches the scale.
      auto largest = hn::Zero(ints);
      for (int64_t at = group * size; at < end; at += lanes)
        largest = hn::Max(largest, hn::BitCast(ints, hn::Abs(load(at))));
      const float scale = std::max(std::bit_cast<float>(hn::ReduceMax(ints, largest)) / 127,
                                   std::numeric_limits<float>::min());
      const Vec factor = splat(1 / scale);
      Vec sum = hn::Zero(floats);
      for (int64_t at = group * size; at < (group + 1) * size; at += lanes) {
        Vec codes = hn::Round(load(at) * factor);
        sum = sum + codes;
        if (halves == 2)
          codes = hn::TableLookupLanes(codes, hn::SetTableIndices(floats, evens_first.data()));
        hn::StoreN(Codec<DataType::s8>::encode(codes), Lanes<int8_t>(),
                   reinterpret_cast<int8_t*>(own.values) + at,
                   std::min(lanes, ((group + 1) * size) - at));
      }
      own.groups[group] = {hn::ReduceSum(floats, sum) * scale, scale};
    }
  }

  // Calls `add(half, index of the sum, codes, values)` for all of one word of depth, and moves on.
  template <int rows>
  static HWY_INLINE void take_word(const int32_t*& words, const std::byte*& x, int64_t row_stride,
                                   const auto& add) {
    unrolled<halves>([&](auto half) TENON_VECTOR_LAMBDA {
      std::array<hn::Vec<Ints>, panel_vectors> codes;
      unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
        codes[vector] = hn::LoadU(ints, words + (vector * lanes));
        if (halves == 2)
          codes[vector] = hn::ShiftRight<4 * half>(codes[vector]) & hn::Set(ints, 0x0f0f0f0f);
      });
      unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
        const auto values = splat_word<int32_t>(x + (row * row_stride) + (half * word_bytes));
        unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
          add(half, (row * panel_vectors) + vector, codes[vector], values);
        });
      });
      // Keeps GCC from holding the words for the second half in registers that the sums need.
      asm("" : "+r"(words));
    });
    words += width;
    x += per_word;
  }

  template <int rows>
  static HWY_INLINE Sums<rows> sum_words(const int32_t*& words, const std::byte*& x,
                                         int64_t row_stride, int64_t count) {
    Sums<rows> sums;
    unrolled<sums.size()>([&](auto i) TENON_VECTOR_LAMBDA { sums[i] = hn::Zero(ints); });
#if HWY_TARGET == HWY_AVX2
    const auto add_run = [&]<int length>() TENON_VECTOR_LAMBDA {
      Sums<rows> pairs;
      unrolled<length>([&](auto word) TENON_VECTOR_LAMBDA {
        take_word<rows>(words, x, row_stride,
                        [&](auto half, int i, auto codes, auto values) TENON_VECTOR_LAMBDA {
                          add_short_products<word == 0 && half == 0>(pairs[i], codes, values);
                        });
      });
      const hn::Repartition<int16_t, Ints> shorts;
      unrolled<sums.size()>([&](auto i) TENON_VECTOR_LAMBDA {
        sums[i] += hn::WidenMulPairwiseAdd(ints, hn::BitCast(shorts, pairs[i]), hn::Set(shorts, 1));
        // The registers are for the short sums.
        asm volatile("" : "+m"(sums[i].raw));
      });
    };
    for (; count >= words_per_short_sum; count -= words_per_short_sum)
      add_run.template operator()<words_per_short_sum>();
    for (; count > 0; --count) add_run.template operator()<1>();
#else
    for (const int32_t* end = words + (count * width); words != end;)
      take_word<rows>(words, x, row_stride,
                      [&](auto /*half*/, int i, auto codes, auto values) TENON_VECTOR_LAMBDA {
                        sums[i] = add_byte_products(sums[i], codes, values);
                      });
#endif
    return sums;
  }

  template <int rows>
  static void multiply_rows(const CompressedPanel& panel, const PreparedRows& left, float* totals) {
    const auto* words = reinterpret_cast<const int32_t*>(panel.words);
    const std::byte* x = left.values;
    const int64_t row_stride = left.row_bytes;
    const PreparedRows::Group* const row_groups = left.groups;
    const int64_t groups = panel.groups;
    unrolled<rows * panel_vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      hn::StoreU(hn::Zero(floats), floats, totals + (i * lanes));
    });
    for (int64_t group = 0; group < groups; ++group) {
      const Sums<rows> sums = sum_words<rows>(words, x, row_stride, panel.group_words);
      unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
        const Vec zero = zeros_at(panel, (group * width) + (vector * lanes));
        const Vec scale = hn::LoadU(floats, panel.scales + (group * width) + (vector * lanes));
        unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
          const PreparedRows::Group& of_row = row_groups[(row * groups) + group];
          const Vec sum = hn::NegMulAdd(
              zero, splat(of_row.sum),
              hn::ConvertTo(floats, sums[(row * panel_vectors) + vector]) * splat(of_row.scale));
          float* total = totals + (row * width) + (vector * lanes);
          hn::StoreU(hn::MulAdd(sum, scale, hn::LoadU(floats, total)), floats, total);
        });
      });
    }
  }

  static void multiply(const CompressedPanel& panel, const PreparedRows& rows, int64_t count,
                       float* sums) {
    constexpr std::array<RowsFunction, gemm_rows> by_count{&multiply_rows<1>, &multiply_rows<2>,
                                                           &multiply_rows<3>, &multiply_rows<4>,
                                                           &multiply_rows<5>, &multiply_rows<6>};
    by_count.at(count - 1)(panel, rows, sums);
  }

  static constexpr RowLoops loops{prepare, multiply, gemm_rows, 1};
};

}  // namespace

RowLoops find_quantized_rows(int bits) {
  if (bits == 4) return QuantizedRows<4>::loops;
#if HWY_TARGET == HWY_AVX3_DL
  return QuantizedRows<8>::loops;
#else
  return {};
#endif
}
#else
RowLoops find_quantized_rows(int /*bits*/) { return {}; }
#endif

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

RowLoops quantized_row_loops(Isa isa, int bits) {
  // The panels of AVX-512 are too wide for the loops of AVX2.
  return isa == Isa::avx512 ? RowLoops() : TENON_BUILD_FOR(isa, find_quantized_rows)(bits);
}

}  // namespace tenon::kernels::simd
#endif
