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

struct Shape {
  int rows = gemm_rows;
  int vectors = panel_vectors;
  int held_vectors = panel_vectors;  // The rest of the panel is read anew for each row.
  int few_rows = 4;                  // Up to these, memory sets the pace.
};

struct F32 {
  static constexpr Shape shape{};
  using Lane = float;
  static HWY_INLINE Vec add_products(Vec sum, Vec left, Vec right) {
    return hn::MulAdd(left, right, sum);
  }
};

#if HWY_NATIVE_DOT_BF16
struct Bf16 {
  static constexpr Shape shape{};
  using Lane = float;
  static HWY_INLINE Vec add_products(Vec sum, Vec left, Vec right) {
    const hn::Repartition<hwy::bfloat16_t, Floats> pairs;
    Vec unused = hn::Zero(floats);
    return hn::ReorderWidenMulAccumulate(floats, hn::BitCast(pairs, left),
                                         hn::BitCast(pairs, right), sum, unused);
  }
};
#endif

// Without VNNI a product takes a register of its own, and loads compete with the arithmetic unless
// they are its operands.
constexpr Shape integer_shape = HWY_TARGET == HWY_AVX2 ? Shape{3, 4, 2, 2} : Shape{};

struct Bytes {
  // It holds the whole panel, so that bytes are taken apart once for all rows.
  static constexpr Shape shape{integer_shape.rows, integer_shape.vectors, integer_shape.vectors,
                               integer_shape.few_rows};
  using Lane = int32_t;
  static HWY_INLINE VecOf<Lane> add_products(VecOf<Lane> sum, VecOf<Lane> left, VecOf<Lane> right) {
    return add_byte_products(sum, left, right);
  }
};

struct Shorts {
  static constexpr Shape shape = integer_shape;
  using Lane = int32_t;
  static HWY_INLINE VecOf<Lane> add_products(VecOf<Lane> sum, VecOf<Lane> left,
                                             const VecOf<Lane>& right) {
#if HWY_TARGET == HWY_AVX2
    // Given intrinsics, GCC moves the products ahead of the sums, and runs out of registers.
    VecOf<Lane> products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(products.raw)
        : "x"(left.raw), "xm"(right.raw));
    return sum;
#else
    const hn::Repartition<int16_t, Floats> pairs;
    return sum + hn::WidenMulPairwiseAdd(ints, hn::BitCast(pairs, left), hn::BitCast(pairs, right));
#endif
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
constexpr int prefetches_for(Shape shape, int64_t rows) {
  return rows <= shape.few_rows ? std::max<int>(shape.vectors * lanes / 16, 1) : 1;
}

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
    sums[i] = starts ? load(product.start + ((first_row + (i / vectors)) * product.start_stride),
                            i % vectors)
                     : hn::Zero(tag);
  });

  const int64_t left_stride = product.left.stride;
  const int64_t right_stride = product.right.stride;
  const std::byte* left = product.left.data + (first_row * left_stride);
  const std::byte* right = product.right.data;
  const std::byte* const end = left + (product.depth * word_bytes);
  const auto step = [&](auto& totals) TENON_VECTOR_LAMBDA {
    constexpr int held = std::min(vectors, Arithmetic::shape.held_vectors);
    std::array<Sum, held> panel;
    unrolled<held>([&](auto vector) TENON_VECTOR_LAMBDA { panel[vector] = load(right, vector); });
    unrolled<prefetches_for(Arithmetic::shape, rows)>(
        [&](auto line) TENON_VECTOR_LAMBDA { __builtin_prefetch(ahead + (line * 64), 0, 2); });
    unrolled<rows>([&](auto row) TENON_VECTOR_LAMBDA {
      const Sum word = splat_word<Lane>(left + (row * left_stride));
      unrolled<vectors>([&](auto vector) TENON_VECTOR_LAMBDA {
        Sum& sum = totals[(row * vectors) + vector];
        if constexpr (vector < held)
          sum = Arithmetic::add_products(sum, word, panel[vector]);
        else
          sum = Arithmetic::add_products(sum, word, reinterpret_cast<const Sum*>(right)[vector]);
      });
      if constexpr (held < vectors) asm("" : "+r"(right));  // Or GCC holds them all the same.
    });
    left += word_bytes;
    right += right_stride;
    ahead += ahead_step;
  };
  // So few sums cannot hide the latency of their additions, unless words take turns among several.
  if constexpr (!integer && rows * vectors <= 2) {
    constexpr int turns = 4;
    std::array<decltype(sums), turns> parts;
    unrolled<turns>([&](auto turn) TENON_VECTOR_LAMBDA { parts[turn] = sums; });
    while (end - left >= turns * word_bytes)
      unrolled<turns>([&](auto turn) TENON_VECTOR_LAMBDA { step(parts[turn]); });
    unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      sums[i] = (parts[0][i] + parts[1][i]) + (parts[2][i] + parts[3][i]);
    });
  }
  while (left != end) step(sums);

  if (integer && product.keeps_integers) {
    unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      hn::StoreU(hn::BitCast(floats, sums[i]), floats,
                 result.row(i / vectors) + (i % vectors * lanes));
    });
    return;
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
  constexpr int rows = Arithmetic::shape.rows;
  return std::array{&multiply_rows<Arithmetic, (index % rows) + 1, (index / rows) + 1>...};
}

HWY_INLINE void prefetch_runs(const Upcoming& memory, int64_t begin, int64_t end) {
  for (int64_t run = begin; run < end; ++run) {
    const std::byte* start = memory.first.data() + (run * memory.stride);
    for (size_t at = 0; at < memory.first.size(); at += 64) __builtin_prefetch(start + at, 0, 2);
  }
}

template <class Arithmetic>
void multiply(const PanelProduct& product) {
  constexpr int64_t most_rows = Arithmetic::shape.rows;
  static constexpr auto blocks = all_blocks<Arithmetic>(
      std::make_integer_sequence<int, most_rows * Arithmetic::shape.vectors>());
  const auto* const by_rows = blocks.data() + ((product.extent.columns - 1) / lanes * most_rows);
  const int64_t rows = product.extent.rows;
  const int64_t calls = (rows + most_rows - 1) / most_rows;
  const auto& [first, runs, stride] = product.next;
  // One run is spread over all the calls. Several are dealt out among them.
  const int64_t steps = (runs > 1 ? 1 : calls) * product.depth;
  const int64_t runs_per_call = runs > 1 ? (runs + calls - 1) / calls : 0;
  const std::byte* ahead = first.empty() ? product.right.data : first.data();
  const int64_t ahead_step = first.empty()
                                 ? 0
                                 : std::min<int64_t>(((std::ssize(first) - 1) / steps) + 1,
                                                     64 * prefetches_for(Arithmetic::shape, rows));
  for (int64_t done = 0, run = 0; done < rows; run += runs_per_call) {
    if (runs > 1) {
      ahead = first.data() + (std::min(run, runs - 1) * stride);
      prefetch_runs(product.next, run + 1, std::min(run + runs_per_call, runs));
    }
    // The last two blocks share their rows, as one or two rows alone cannot hide the latency.
    const int64_t left = rows - done;
    const int64_t count = left <= most_rows ? left : std::min(most_rows, (left + 1) / 2);
    by_rows[count - 1](product, done, ahead, ahead_step);
    if (product.activation != nullptr)
      product.activation({product.result.row(done), product.result.row_stride},
                         {count, product.extent.columns});
    done += count;
    ahead += ahead_step * product.depth;
  }
}

template <class Arithmetic>
Gemm integer_gemm() {
  return {.multiply = multiply<Arithmetic>,
          .lanes = lanes,
          .panel_width = Arithmetic::shape.vectors * lanes,
          .sums_integers = true};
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
  [[maybe_unused]] constexpr int64_t width = panel_vectors * lanes;
#if HWY_NATIVE_DOT_BF16
  if (type == DataType::bf16) return {multiply<Bf16>, lanes, width};
#endif
#if HWY_TARGET != HWY_AVX3_ZEN4
  if (type == DataType::u8) return integer_gemm<Bytes>();
#endif
#if HWY_TARGET != HWY_AVX3_ZEN4 && HWY_TARGET != HWY_AVX3_DL
  if (type == DataType::f32) return {multiply<F32>, lanes, width, finish};
  if (type == DataType::s16) {
    Gemm gemm = integer_gemm<Shorts>();
    gemm.finish = finish;
    return gemm;
  }
#endif
  return {};
}

Gemm find_widened_gemm() {
#if HWY_TARGET == HWY_AVX2
  return integer_gemm<Shorts>();
#else
  return {};
#endif
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

Gemm gemm_for(Isa isa, DataType type) {
  if (type == DataType::f32 || type == DataType::s16) isa = std::min(isa, Isa::avx512);
  if (type == DataType::u8) isa = std::min(isa, Isa::avx512_vnni);
  return TENON_BUILD_FOR(isa, find_gemm)(type);
}

Gemm widened_gemm_for(Isa isa) { return TENON_BUILD_FOR(isa, find_widened_gemm)(); }

}  // namespace tenon::kernels::simd
#endif
