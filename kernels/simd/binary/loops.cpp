#include "kernels/simd/binary/loops.hpp"

#include <algorithm>
#include <cstring>

#define TENON_UNUSED_TARGETS HWY_AVX3_ZEN4
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/binary/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

template <class C>
void binarize(const void* from, Thresholds thresholds, std::uint8_t* to, int64_t begin,
              int64_t end) {
  const auto* elements = static_cast<const C::Raw*>(from);
  int64_t channel = begin % thresholds.period;
  const auto compare = [&](Vec x) HWY_ATTR {
    const auto above = x > hn::LoadU(floats, thresholds.values + channel);
    channel += lanes;
    if (channel >= thresholds.period) channel -= thresholds.period;
    return hn::BitsFromMask(floats, above);
  };
  for (; begin + 64 <= end; begin += 64) {
    std::uint64_t word = 0;
    HWY_UNROLL(16)
    for (int64_t i = 0; i < 64; i += lanes) word |= compare(load_as<C>(elements + begin + i)) << i;
    std::memcpy(to + (begin / 8), &word, sizeof(word));
  }
  const int64_t left = end - begin;
  std::uint64_t word = 0;
  for (int64_t i = 0; i < left; i += lanes)
    word |= compare(load_as<C>(elements + begin + i, std::min(lanes, left - i))) << i;
  word &= (std::uint64_t{1} << left) - 1;
  std::memcpy(to + (begin / 8), &word, (left + 7) / 8);
}

// Each lane is a column. Its four bytes count the bits that differ until they could overflow.
HWY_INLINE void multiply_rows(const BitOperands& operands, const Tile& results) {
  constexpr int64_t longest_run = 255 / 8;
  const Lanes<std::uint32_t> words;
  const hn::Repartition<std::uint8_t, Floats> bytes;
  std::array<VecOf<std::uint32_t>, bit_rows> totals;
  totals.fill(hn::Zero(words));
  for (int64_t word = 0; word < operands.words;) {
    std::array<hn::Vec<decltype(bytes)>, bit_rows> counts;
    counts.fill(hn::Zero(bytes));
    for (const int64_t end = std::min(word + longest_run, operands.words); word < end; ++word) {
      const auto weights = hn::LoadU(words, operands.panels + (word * widest));
      HWY_UNROLL(4)
      for (int64_t row = 0; row < bit_rows; ++row) {
        const auto differing =
            weights ^ hn::Set(words, operands.rows[(row * operands.words) + word]);
        counts[row] += hn::PopulationCount(hn::BitCast(bytes, differing));
      }
    }
    HWY_UNROLL(4)
    for (int64_t row = 0; row < bit_rows; ++row) totals[row] += hn::SumsOf4(counts[row]);
  }
  HWY_UNROLL(4)
  for (int64_t row = 0; row < bit_rows; ++row)
    hn::StoreU(hn::NegMulAdd(hn::ConvertTo(floats, hn::BitCast(ints, totals[row])), splat(2),
                             splat(operands.terms)),
               floats, results.row(row));
}

}  // namespace

void multiply_bits(const BitOperands& operands, const Tile& results, Extent extent) {
  for (int64_t column = 0; column < extent.columns; column += lanes) {
    const int64_t within = column % widest;
    const std::uint32_t* panel = operands.panels + ((column - within) * operands.words) + within;
    for (int64_t row = 0; row < extent.rows; row += bit_rows)
      multiply_rows({operands.rows + (row * operands.words), panel, operands.words, operands.terms},
                    {results.row(row) + column, results.row_stride});
  }
}

BinarizeFunction find_binarize(DataType type) {
  switch (type) {
    case DataType::f32: return binarize<Codec<DataType::f32>>;
    case DataType::bf16: return binarize<Codec<DataType::bf16>>;
    case DataType::f16: return binarize<Codec<DataType::f16>>;
    default: return nullptr;
  }
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

BinarizeFunction binarize_function(Isa isa, DataType type) {
  return TENON_BUILD_FOR(isa, find_binarize)(type);
}

BitProductFunction bit_product_function(Isa isa) { return TENON_BUILD_FOR(isa, multiply_bits); }

}  // namespace tenon::kernels::simd
#endif
