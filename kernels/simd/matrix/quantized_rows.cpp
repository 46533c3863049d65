// Compressed weights times rows that are rounded to 8 bits, group by group.

#include <algorithm>
#include <bit>

#include "kernels/simd/matrix/compressed_panel.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/quantized_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3_DL
namespace {

constexpr int64_t width = panel_vectors * lanes;

// The codes are the unsigned side of the dot product, straight from their words. Masking a word of
// 4-bit codes gives the four of even depth, and then the four of odd depth; the rows follow suit.
template <int bits>
struct QuantizedRows {
  static constexpr int per_word = 32 / bits;
  static constexpr int halves = per_word / 4;

  static void prepare(const CompressedPanel& panel, const float* from, int64_t depth,
                      const PreparedRows& to, int64_t row) {
    static constexpr std::array<int32_t, lanes> evens_first{0, 2,  4,  6,  1, 3,  5,  7,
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

  template <int rows>
  static void multiply_rows(const CompressedPanel& panel, const PreparedRows& left, float* totals) {
    const auto* words = reinterpret_cast<const int32_t*>(panel.words);
    const std::byte* x = left.values;
    const int64_t row_stride = left.row_bytes;
    unrolled<rows * panel_vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      hn::StoreU(hn::Zero(floats), floats, totals + (i * lanes));
    });
    for (int64_t group = 0; group < panel.groups; ++group) {
      std::array<hn::Vec<Ints>, size_t{rows} * panel_vectors> sums;
      unrolled<sums.size()>([&](auto i) TENON_VECTOR_LAMBDA { sums[i] = hn::Zero(ints); });
      for (const int32_t* end = words + (panel.group_words * width); words != end;
           words += width, x += per_word) {
        unrolled<halves>([&](auto half) TENON_VECTOR_LAMBDA {
          std::array<hn::Vec<Ints>, panel_vectors> codes;
          unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
            codes[vector] = hn::LoadU(ints, words + (vector * lanes));
            if (halves == 2)
              codes[vector] = hn::ShiftRight<4 * half>(codes[vector]) & hn::Set(ints, 0x0f0f0f0f);
          });
          unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
            const auto word = splat_word<int32_t>(x + (row * row_stride) + (half * word_bytes));
            unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
              sums[(row * panel_vectors) + vector] =
                  add_byte_products(sums[(row * panel_vectors) + vector], codes[vector], word);
            });
          });
          // Keeps GCC from holding the words for the second half in registers that the sums need.
          asm("" : "+r"(words));
        });
      }
      unrolled<panel_vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
        const Vec zero = zeros_at(panel, (group * width) + (vector * lanes));
        const Vec scale = hn::LoadU(floats, panel.scales + (group * width) + (vector * lanes));
        unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
          const PreparedRows::Group& of_row = left.groups[(row * panel.groups) + group];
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
  return bits == 4 ? QuantizedRows<4>::loops : QuantizedRows<8>::loops;
}
#else
RowLoops find_quantized_rows(int /*bits*/) { return {}; }
#endif

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

RowLoops quantized_row_loops(Isa isa, int bits) {
  return TENON_BUILD_FOR(isa, find_quantized_rows)(bits);
}

}  // namespace tenon::kernels::simd
#endif
