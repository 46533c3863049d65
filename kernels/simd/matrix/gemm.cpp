#include "kernels/simd/matrix/gemm.hpp"

#include <algorithm>

#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// Each kind of arithmetic keeps its sums and its words in vectors of `Lane`.

struct F32 {
  using Lane = float;
  static HWY_INLINE Vec add_products(Vec sum, Vec left, Vec right) {
    return hn::MulAdd(left, right, sum);
  }
};

#if HWY_NATIVE_DOT_BF16
struct Bf16 {
  using Lane = float;
  static HWY_INLINE Vec add_products(Vec sum, Vec left, Vec right) {
    const hn::Repartition<hwy::bfloat16_t, Floats> pairs;
    Vec unused = hn::Zero(floats);
    return hn::ReorderWidenMulAccumulate(floats, hn::BitCast(pairs, left),
                                         hn::BitCast(pairs, right), sum, unused);
  }
};
#endif

struct Bytes {
  using Lane = int32_t;
  static HWY_INLINE VecOf<Lane> add_products(VecOf<Lane> sum, VecOf<Lane> left, VecOf<Lane> right) {
    return add_byte_products(sum, left, right);
  }
};

template <int rows, int vectors>
HWY_INLINE void prefetch_block(const Tile& tile) {
  constexpr int line = 16;
  constexpr int lines = ((vectors * lanes) + line - 1) / line;
  unrolled<rows * lines>([&](auto i) TENON_VECTOR_LAMBDA {
    __builtin_prefetch(tile.row(i / lines) + (i % lines * line));
  });
}

// With few rows, memory sets the pace, and a step has to fetch as much as it reads.
constexpr int prefetches_for(int64_t rows) { return rows <= 4 ? 4 : 1; }

template <class Arithmetic, int rows, int vectors>
void multiply_rows(const PanelProduct& product, int64_t first_row, const std::byte* ahead,
                   int64_t ahead_step) {
  const Affine affine = product.affine.at(first_row, 0);
  const Tile result{product.result.row(first_row), product.result.row_stride};
  if (product.cold_result) {
    prefetch_block<rows, vectors>(result);
    if (affine.addend.data != nullptr && affine.addend.data != result.data)
      prefetch_block<rows, vectors>(affine.addend);
  }

  using Lane = Arithmetic::Lane;
  const hn::Rebind<Lane, Floats> tag;
  using Sum = hn::Vec<decltype(tag)>;
  constexpr bool integer = std::is_integral_v<Lane>;
  const auto load = [&](const void* from, int vector) TENON_VECTOR_LAMBDA {
    return hn::LoadU(tag, static_cast<const Lane*>(from) + (vector * lanes));
  };
  std::array<Sum, size_t{rows} * vectors> sums;
  const bool starts = integer && product.start != nullptr;
  unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
    sums[i] = starts ? load(product.start, i % vectors) : hn::Zero(tag);
  });

  const int64_t left_stride = product.left.stride;
  const int64_t right_stride = product.right.stride;
  const std::byte* left = product.left.data + (first_row * left_stride);
  const std::byte* right = product.right.data;
  for (const std::byte* end = left + (product.depth * word_bytes); left != end;
       left += word_bytes, right += right_stride, ahead += ahead_step) {
    std::array<Sum, vectors> panel;
    unrolled<vectors>([&](auto vector)
                          TENON_VECTOR_LAMBDA { panel[vector] = load(right, vector); });
    unrolled<prefetches_for(rows)>(
        [&](auto line) TENON_VECTOR_LAMBDA { __builtin_prefetch(ahead + (line * 64), 0, 2); });
    unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
      const Sum word = splat_word<Lane>(left + (row * left_stride));
      unrolled<vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
        sums[(row * vectors) + vector] =
            Arithmetic::add_products(sums[(row * vectors) + vector], word, panel[vector]);
      });
    });
  }

  std::array<Vec, sums.size()> results;
  unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
    if constexpr (integer)
      results[i] = hn::ConvertTo(floats, sums[i]);
    else
      results[i] = sums[i];
  });
  store_affine<rows, vectors>(results, affine, result,
                              product.extent.columns - ((vectors - 1) * lanes));
}

template <class Arithmetic, int... index>
constexpr auto all_blocks(std::integer_sequence<int, index...> /*unused*/) {
  return std::array{
      &multiply_rows<Arithmetic, (index % gemm_rows) + 1, (index / gemm_rows) + 1>...};
}

template <class Arithmetic>
void multiply(const PanelProduct& product) {
  static constexpr auto blocks =
      all_blocks<Arithmetic>(std::make_integer_sequence<int, gemm_rows * panel_vectors>());
  const auto* const by_rows = blocks.data() + ((product.extent.columns - 1) / lanes * gemm_rows);
  const int64_t rows = product.extent.rows;
  const int64_t calls = (rows + gemm_rows - 1) / gemm_rows;
  const std::byte* ahead = product.next.empty() ? product.right.data : product.next.data();
  const int64_t ahead_step =
      product.next.empty()
          ? 0
          : std::min<int64_t>(((std::ssize(product.next) - 1) / (calls * product.depth)) + 1,
                              64 * prefetches_for(rows));
  for (int64_t done = 0; done < rows; ahead += ahead_step * product.depth) {
    // The last two blocks share their rows, as one or two rows alone cannot hide the latency.
    const int64_t left = rows - done;
    const int64_t count = left <= gemm_rows ? left : std::min(gemm_rows, (left + 1) / 2);
    by_rows[count - 1](product, done, ahead, ahead_step);
    done += count;
  }
}

template <int vectors>
HWY_INLINE void finish_vectors(const float* from, const Affine& affine, float* to, int64_t last) {
  std::array<Vec, vectors> sums;
  unrolled<vectors>([&](auto i)
                        TENON_VECTOR_LAMBDA { sums[i] = hn::LoadU(floats, from + (i * lanes)); });
  store_affine<1, vectors>(sums, affine, {to, 0}, last);
}

[[maybe_unused]] void finish(const Tile& sums, const Affine& affine, const Tile& result,
                             Extent extent) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    if (extent.columns == panel_vectors * lanes) {
      finish_vectors<panel_vectors>(sums.row(row), affine.at(row, 0), result.row(row), lanes);
      continue;
    }
    for (int64_t column = 0; column < extent.columns; column += lanes)
      finish_vectors<1>(sums.row(row) + column, affine.at(row, column), result.row(row) + column,
                        std::min(lanes, extent.columns - column));
  }
}

}  // namespace

// A target builds only the arithmetic that it has better instructions for than the one below it.
Gemm find_gemm([[maybe_unused]] DataType type) {
  constexpr int64_t width = panel_vectors * lanes;
#if HWY_NATIVE_DOT_BF16
  if (type == DataType::bf16) return {multiply<Bf16>, lanes, width};
#endif
#if HWY_TARGET != HWY_AVX3_ZEN4
  if (type == DataType::u8) return {multiply<Bytes>, lanes, width};
#endif
#if HWY_TARGET != HWY_AVX3_ZEN4 && HWY_TARGET != HWY_AVX3_DL
  if (type == DataType::f32) return {multiply<F32>, lanes, width, finish};
#endif
  return {};
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

Gemm gemm_for(Isa isa, DataType type) {
  if (type == DataType::f32) isa = std::min(isa, Isa::avx512);
  if (type == DataType::u8) isa = std::min(isa, Isa::avx512_vnni);
  return TENON_BUILD_FOR(isa, find_gemm)(type);
}

}  // namespace tenon::kernels::simd
#endif
