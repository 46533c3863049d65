// Two products of s16 can overflow 32 bits. So each left row goes to the micro-kernel as two, of
// its high and its low bytes, and short runs of their sums are added up in doubles.

#include "kernels/simd/matrix/wide_sums.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/wide_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/affine-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

// The micro-kernel of this same target.
Gemm find_gemm(DataType type);

namespace {

// 256 products of a byte and an s16 stay below 2^31.
constexpr int64_t run_words = 128;
constexpr int64_t block_rows = 2 * gemm_rows;
constexpr int64_t most_columns = 4 * lanes;

template <class T, int64_t rows, int64_t columns>
struct alignas(64) Matrix : std::array<std::array<T, columns>, rows> {};

HWY_INLINE void split_row(const std::byte* from, int64_t words, int16_t* high, int16_t* low) {
  const hn::Repartition<int16_t, Floats> shorts;
  const auto* codes = reinterpret_cast<const int16_t*>(from);
  const auto split = [&](auto whole, int64_t at) TENON_VECTOR_LAMBDA {
    hn::Store(hn::ShiftRight<8>(whole), shorts, high + at);
    hn::Store(whole & hn::Set(shorts, 255), shorts, low + at);
  };
  int64_t word = 0;
  for (; word + lanes <= words; word += lanes)
    split(hn::LoadU(shorts, codes + (2 * word)), 2 * word);
  if (word < words) split(hn::LoadN(shorts, codes + (2 * word), 2 * (words - word)), 2 * word);
}

HWY_INLINE void add_run(const int32_t* high, const int32_t* low, int64_t columns, double* totals) {
  const hn::Repartition<double, Floats> doubles;
  const auto load = [&](const int32_t* from) TENON_VECTOR_LAMBDA {
    return hn::PromoteTo(doubles, hn::Load(hn::Rebind<int32_t, decltype(doubles)>(), from));
  };
  for (int64_t i = 0; i < columns; i += lanes / 2) {
    const auto run = hn::MulAdd(load(high + i), hn::Set(doubles, 256), load(low + i));
    hn::Store(hn::Load(doubles, totals + i) + run, doubles, totals + i);
  }
}

void multiply_block(const PanelProduct& product, int64_t first_row, int64_t rows) {
  const Gemm gemm = find_gemm(DataType::s16);
  const int64_t columns = product.extent.columns;
  // NOLINTBEGIN(*-member-init): they are written before they are read.
  Matrix<int16_t, 2 * block_rows, 2 * run_words> halves;
  Matrix<int32_t, 2 * block_rows, most_columns> sums;
  Matrix<float, block_rows, most_columns> rounded;
  // NOLINTEND(*-member-init)
  Matrix<double, block_rows, most_columns> totals{};
  for (int64_t word = 0; word < product.depth; word += run_words) {
    const int64_t words = std::min(run_words, product.depth - word);
    for (int64_t row = 0; row < rows; ++row)
      split_row(product.left.data + ((first_row + row) * product.left.stride) + (word * word_bytes),
                words, halves[2 * row].data(), halves[(2 * row) + 1].data());
    // Each block of rows fetches its share of the next panel.
    const int64_t size = std::ssize(product.next.first);
    const auto place = [&](int64_t done) {
      return size * ((first_row * product.depth) + (rows * done)) /
             (product.extent.rows * product.depth);
    };
    gemm.multiply(
        {.left = {reinterpret_cast<const std::byte*>(&halves), sizeof(halves[0])},
         .right = {product.right.data + (word * product.right.stride), product.right.stride},
         .depth = words,
         .extent = {2 * rows, columns},
         .result = {reinterpret_cast<float*>(&sums), most_columns},
         .keeps_integers = true,
         .next = {product.next.first.first(place(word + words)).subspan(place(word))}});
    for (int64_t row = 0; row < rows; ++row)
      add_run(sums[2 * row].data(), sums[(2 * row) + 1].data(), columns, totals[row].data());
  }
  for (int64_t row = 0; row < rows; ++row) {
#pragma omp simd
    for (int64_t i = 0; i < most_columns; ++i) rounded[row][i] = static_cast<float>(totals[row][i]);
  }
  gemm.finish({reinterpret_cast<float*>(&rounded), most_columns}, product.affine.at(first_row, 0),
              {product.result.row(first_row), product.result.row_stride}, {rows, columns});
}

void multiply(const PanelProduct& product) {
  for (int64_t row = 0; row < product.extent.rows; row += block_rows)
    multiply_block(product, row, std::min(block_rows, product.extent.rows - row));
}

}  // namespace

Gemm find_wide_gemm() {
  Gemm gemm = find_gemm(DataType::s16);
  gemm.multiply = multiply;
  return gemm;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

Gemm wide_gemm_for(Isa isa) { return TENON_BUILD_FOR(isa, find_wide_gemm)(); }

}  // namespace tenon::kernels::simd
#endif
