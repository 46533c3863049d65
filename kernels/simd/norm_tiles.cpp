#include "kernels/simd/norm_tiles.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/norm_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// The columns of one vector.
template <bool partial>
struct Columns {
  int64_t first;
  int64_t count;

  HWY_INLINE Vec load(const float* row) const {
    return partial ? hn::LoadN(floats, row + first, count) : hn::LoadU(floats, row + first);
  }
  HWY_INLINE void store(Vec x, float* row) const {
    if constexpr (partial)
      hn::StoreN(x, floats, row + first, count);
    else
      hn::StoreU(x, floats, row + first);
  }
  HWY_INLINE Vec or_zero(Vec x) const {
    return partial ? hn::IfThenElseZero(hn::FirstN(floats, count), x) : x;
  }
  HWY_INLINE void prefetch(const float* row) const { __builtin_prefetch(row + first, 0, 2); }
};

template <class Body>
HWY_INLINE void for_columns(int64_t first, int64_t end, const Body& body) {
  for (; first + lanes <= end; first += lanes) body(Columns<false>{first, lanes});
  if (first < end) body(Columns<true>{first, end - first});
}

// Calls `body(row, count)` for groups of rows, whose count is a constant.
template <class Body>
HWY_INLINE void for_groups(int64_t rows, const Body& body) {
  int64_t row = 0;
  for (; row + rows_together <= rows; row += rows_together)
    body(row, std::integral_constant<int, rows_together>());
  for (; row < rows; ++row) body(row, std::integral_constant<int, 1>());
}

// A statistic of a group is one vector, whose lane i belongs to row i % 4. So the rows share
// their shuffles, their square root and their division.
template <size_t rows>
HWY_INLINE Vec totals(const std::array<Vec, rows>& sums) {
  const auto paired = [](auto tag, Vec a, Vec b) TENON_VECTOR_LAMBDA {
    const auto left = hn::BitCast(tag, a);
    const auto right = hn::BitCast(tag, b);
    return hn::BitCast(floats, hn::InterleaveLower(tag, left, right)) +
           hn::BitCast(floats, hn::InterleaveUpper(tag, left, right));
  };
  Vec all =
      paired(hn::Repartition<std::uint64_t, Floats>(), paired(floats, sums[0], sums[1 % rows]),
             paired(floats, sums[2 % rows], sums[3 % rows]));
#if HWY_TARGET <= HWY_AVX3
  all = all + hn::ReverseBlocks(floats, all);
#endif
#if HWY_TARGET <= HWY_AVX2
  all = all + hn::SwapAdjacentBlocks(all);
#endif
  return all;
}

template <int rows>
HWY_INLINE std::array<Vec, rows> by_row(Vec statistic) {
  std::array<Vec, rows> each;
  unrolled<rows>(
      [&](auto i) TENON_VECTOR_LAMBDA { each[i] = hn::Broadcast<decltype(i)::value>(statistic); });
  return each;
}

// The first number of each row, as a statistic.
template <int rows>
HWY_INLINE Vec firsts(const Tile& tile, int64_t row) {
  const auto first = [&](int i) TENON_VECTOR_LAMBDA { return splat(*tile.row(row + (i % rows))); };
  return hn::InterleaveLower(floats, hn::InterleaveLower(floats, first(0), first(2)),
                             hn::InterleaveLower(floats, first(1), first(3)));
}

// The means of a and of a * b, where `terms(columns, i)` gives a and b for row i.
template <int rows, class Terms>
HWY_INLINE std::array<Vec, 2> means_of(int64_t columns, const Terms& terms) {
  constexpr int64_t run = 4096;  // Summing runs first keeps long sums accurate.
  std::array means{splat(0), splat(0)};
  for (int64_t first = 0; first < columns; first += run) {
    std::array<Vec, rows> sums = by_row<rows>(splat(0));
    std::array<Vec, rows> products = sums;
    for_columns(first, std::min(first + run, columns), [&](auto at) TENON_VECTOR_LAMBDA {
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
        const std::array<Vec, 2> term = terms(at, i);
        sums[i] = sums[i] + term[0];
        products[i] = hn::MulAdd(term[0], term[1], products[i]);
      });
    });
    means = {means[0] + totals(sums), means[1] + totals(products)};
  }
  const Vec share = splat(1.0F / static_cast<float>(columns));
  return {means[0] * share, means[1] * share};
}

struct Moments {
  Vec centre;
  Vec offset;  // From the centre to the mean.
  Vec variance;
};

// Sums around each row's first number, so that the variance survives a large mean. Only if that
// number proves to be an outlier does a second pass sum around the mean.
template <int rows>
HWY_INLINE Moments moments_of(const Tile& x, int64_t row, int64_t columns) {
  Vec centre = firsts<rows>(x, row);
  centre = hn::IfThenElseZero(hn::IsFinite(centre), centre);
  for (bool again = false;; again = true) {
    const std::array centres = by_row<rows>(centre);
    const std::array means = means_of<rows>(columns, [&](auto at, auto i) TENON_VECTOR_LAMBDA {
      const Vec distance = at.or_zero(at.load(x.row(row + i)) - centres[i]);
      return std::array{distance, distance};
    });
    const Vec variance = hn::NegMulAdd(means[0], means[0], means[1]);
    const auto is_far = variance * splat(32) < means[1];
    if (again || hn::AllFalse(floats, is_far))
      return {centre, means[0], at_least(variance, splat(0))};
    centre = centre + hn::IfThenElseZero(hn::And(is_far, hn::IsFinite(means[0])), means[0]);
  }
}

template <bool variance>
void statistic(const Tile* tiles, Extent extent) {
  for_groups(extent.rows, [&](int64_t row, auto count) TENON_VECTOR_LAMBDA {
    constexpr int rows = decltype(count)::value;
    const Moments moments = moments_of<rows>(tiles[1], row, extent.columns);
    const std::array each =
        by_row<rows>(variance ? moments.variance : moments.centre + moments.offset);
    for (int i = 0; i < rows; ++i)
      for (int64_t copy = 0; copy < widest; copy += lanes)
        hn::StoreU(each[i], floats, tiles[0].row(row + i) + copy);
  });
}

// A row becomes (x - centre) * scale - shift. Each member is a statistic.
struct Scaling {
  Vec centre;
  Vec scale;
  Vec shift;
};

// Takes at most `batch` rows, and finds all their statistics before it writes any.
template <bool affine, int64_t batch>
HWY_INLINE void norm_batch(const Tile* tiles, int64_t first, Extent extent) {
  constexpr bool short_rows = batch > rows_together;
  constexpr int64_t rows_ahead = short_rows ? 2 * batch : batch;
  // Copies, as the compiler must assume that a vector store changes the originals.
  const Tile out{tiles[0].row(first), tiles[0].row_stride};
  const Tile x{tiles[1].row(first), tiles[1].row_stride};
  const Vec epsilon = splat(*tiles[2].data);
  const float* gamma = affine ? tiles[3].data : nullptr;
  const float* beta = affine ? tiles[4].data : nullptr;
  std::array<Scaling, batch> scalings;
  for_groups(extent.rows, [&](int64_t row, auto count) TENON_VECTOR_LAMBDA {
    const Moments moments = moments_of<decltype(count)::value>(x, row, extent.columns);
    const Vec inverse = splat(1) / hn::Sqrt(moments.variance + epsilon);
    scalings[row] = {moments.centre, inverse, moments.offset * inverse};
  });
  for_groups(extent.rows, [&](int64_t row, auto count) TENON_VECTOR_LAMBDA {
    constexpr int rows = decltype(count)::value;
    const std::array centres = by_row<rows>(scalings[row].centre);
    const std::array scales = by_row<rows>(scalings[row].scale);
    const std::array shifts = by_row<rows>(scalings[row].shift);
    for_columns(0, extent.columns, [&](auto at) TENON_VECTOR_LAMBDA {
      // All loads come first: rows a multiple of 4 KiB apart would wait for each other's stores.
      std::array<Vec, rows> y;
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
        y[i] = hn::MulSub(at.load(x.row(row + i)) - centres[i], scales[i], shifts[i]);
        if constexpr (affine) y[i] = hn::MulAdd(y[i], at.load(gamma), at.load(beta));
        at.prefetch(x.row(row + rows_ahead + i));
        if constexpr (short_rows) at.prefetch(out.row(row + rows_ahead + i));
      });
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA { at.store(y[i], out.row(row + i)); });
    });
  });
}

template <bool affine, int64_t batch>
void norm_batches(const Tile* tiles, Extent extent) {
  for (int64_t row = 0; row < extent.rows; row += batch)
    norm_batch<affine, batch>(tiles, row, {std::min(batch, extent.rows - row), extent.columns});
}

// One group of short rows is too little work to hide its square root, or the wait for memory.
template <bool affine>
void norm(const Tile* tiles, Extent extent) {
  if (extent.columns <= 32)
    norm_batches<affine, 8 * rows_together>(tiles, extent);
  else
    norm_batches<affine, rows_together>(tiles, extent);
}

// As `for_groups`, but long rows go one by one: each tensor is then a single stream, which the
// hardware fetches fastest.
template <class Body>
HWY_INLINE void for_streams(Extent extent, const Body& body) {
  if (extent.columns < 512) return for_groups(extent.rows, body);
  for (int64_t row = 0; row < extent.rows; ++row) body(row, std::integral_constant<int, 1>());
}

// A group of rows of the operands that all gradients share.
template <int rows>
struct Backward {
  HWY_INLINE Backward(const Tile* tiles, int64_t row)
      : x{tiles[1].row(row), tiles[1].row_stride},
        dy{tiles[2].row(row), tiles[2].row_stride},
        means(by_row<rows>(firsts<rows>(tiles[3], row))),
        inverses(by_row<rows>(firsts<rows>(tiles[4], row))) {}

  template <class At>
  HWY_INLINE Vec unit(At at, int i) const {
    return at.or_zero((at.load(x.row(i)) - means[i]) * inverses[i]);
  }

  Tile x;
  Tile dy;
  std::array<Vec, rows> means;
  std::array<Vec, rows> inverses;
};

template <bool affine>
void gradient(const Tile* tiles, Extent extent) {
  const Tile out = tiles[0];
  const float* gamma = affine ? tiles[5].data : nullptr;
  for_streams(extent, [&](int64_t row, auto count) TENON_VECTOR_LAMBDA {
    constexpr int rows = decltype(count)::value;
    const Backward<rows> in(tiles, row);
    const auto terms = [&](auto at, int i) TENON_VECTOR_LAMBDA {
      const Vec dy = at.load(in.dy.row(i));
      return std::array{affine ? dy * at.load(gamma) : dy, in.unit(at, i)};
    };
    const std::array means = means_of<rows>(extent.columns, terms);
    const std::array shifts = by_row<rows>(means[0]);
    const std::array slopes = by_row<rows>(means[1]);
    for_columns(0, extent.columns, [&](auto at) TENON_VECTOR_LAMBDA {
      std::array<Vec, rows> dx;
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
        const std::array term = terms(at, i);
        dx[i] = (term[0] - hn::MulAdd(term[1], slopes[i], shifts[i])) * in.inverses[i];
        if constexpr (rows > 1) {
          at.prefetch(in.x.row(rows + i));
          at.prefetch(in.dy.row(rows + i));
        }
      });
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA { at.store(dx[i], out.row(row + i)); });
    });
  });
}

template <bool with_beta>
void parameter_gradients(const Tile* tiles, Extent extent) {
  float* gamma = tiles[0].data;
  float* beta = with_beta ? tiles[5].data : nullptr;
  std::fill_n(gamma, extent.columns, 0.0F);
  if constexpr (with_beta) std::fill_n(beta, extent.columns, 0.0F);
  for_streams(extent, [&](int64_t row, auto count) TENON_VECTOR_LAMBDA {
    constexpr int rows = decltype(count)::value;
    const Backward<rows> in(tiles, row);
    for_columns(0, extent.columns, [&](auto at) TENON_VECTOR_LAMBDA {
      Vec products = splat(0);
      Vec sum = splat(0);
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
        const Vec dy = at.load(in.dy.row(i));
        products = hn::MulAdd(in.unit(at, i), dy, products);
        sum = sum + dy;
      });
      at.store(at.load(gamma) + products, gamma);
      if constexpr (with_beta) at.store(at.load(beta) + sum, beta);
    });
  });
}

}  // namespace

NormFunctions find_norms() {
  return {statistic<false>,
          statistic<true>,
          norm<false>,
          norm<true>,
          gradient<false>,
          gradient<true>,
          parameter_gradients<false>,
          parameter_gradients<true>};
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

NormFunctions norm_functions(Isa isa) { return TENON_BUILD_FOR(isa, find_norms)(); }

}  // namespace tenon::kernels::simd
#endif
