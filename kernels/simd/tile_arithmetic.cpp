#include <algorithm>
#include <utility>

#include "kernels/simd/tiles.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/tile_arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

template <auto function, size_t... operand>
HWY_INLINE void map_tiles(const Tile* tiles, Extent extent,
                          std::index_sequence<operand...> /*unused*/) {
  // Copies, as the compiler must assume that a vector store changes the originals.
  const Tile out = tiles[0];
  const std::array in{tiles[operand + 1]...};
  const int64_t whole = extent.columns / lanes * lanes;
  const int64_t rest = extent.columns - whole;
  // The results of folds are one vector wide, and a loop along them would cost more than its work.
  if (extent.columns == lanes) {
    for (int64_t row = 0; row < extent.rows; ++row)
      hn::StoreU(function(hn::LoadU(floats, in[operand].row(row))...), floats, out.row(row));
    return;
  }
  for (int64_t row = 0; row < extent.rows; ++row) {
    float* to = out.row(row);
    std::array from{in[operand].row(row)...};
    for (int64_t column = 0; column < whole; column += lanes) {
      hn::StoreU(function(hn::LoadU(floats, from[operand])...), floats, to + column);
      ((from[operand] += in[operand].step * lanes), ...);
    }
    if (rest > 0)
      hn::StoreN(function(hn::LoadN(floats, from[operand], rest)...), floats, to + whole, rest);
  }
}

template <auto function, size_t arity>
void pointwise(const Tile* tiles, Extent extent) {
  map_tiles<function>(tiles, extent, std::make_index_sequence<arity>());
}

template <Fold fold>
struct Folder {
  static constexpr bool centred = fold == Fold::centred_sum || fold == Fold::centred_squares;

  static HWY_INLINE Vec identity() {
    if (fold == Fold::largest || fold == Fold::smallest)
      return splat(fold == Fold::largest ? -infinity : infinity);
    return splat(fold == Fold::product ? 1 : 0);
  }

  static HWY_INLINE Vec combine(Vec a, Vec b) {
    if (fold == Fold::largest) return fn::max(a, b);
    if (fold == Fold::smallest) return fn::min(a, b);
    return fold == Fold::product ? a * b : a + b;
  }

  static HWY_INLINE Vec centre_at(const Tile& tile, int64_t row, int64_t column, int64_t count) {
    if (!centred) return splat(0);
    const Vec centre = hn::LoadN(floats, tile.row(row) + column, count);
    return hn::IfThenElseZero(hn::IsFinite(centre), centre);
  }

  static HWY_INLINE Vec term(Vec x, Vec centre) {
    if (fold == Fold::centred_squares) return fn::square(x - centre);
    return centred ? x - centre : x;
  }

  /// Folds `count` vectors that lie `stride` apart, in four chains to hide the latency.
  static HWY_INLINE Vec of_vectors(const float* from, int64_t stride, int64_t count, Vec centre) {
    Vec a = identity();
    Vec b = a;
    Vec c = a;
    Vec d = a;
    for (; count >= 4; count -= 4, from += 4 * stride) {
      a = combine(a, term(hn::LoadU(floats, from), centre));
      b = combine(b, term(hn::LoadU(floats, from + stride), centre));
      c = combine(c, term(hn::LoadU(floats, from + (2 * stride)), centre));
      d = combine(d, term(hn::LoadU(floats, from + (3 * stride)), centre));
    }
    for (; count > 0; --count, from += stride)
      a = combine(a, term(hn::LoadU(floats, from), centre));
    return combine(combine(a, b), combine(c, d));
  }

  static HWY_INLINE Vec across_lanes(Vec x) {
    if constexpr (lanes >= 16) x = combine(x, hn::Reverse(floats, x));
    if constexpr (lanes >= 8) x = combine(x, hn::Reverse8(floats, x));
    x = combine(x, hn::Reverse4(floats, x));
    return combine(x, hn::Reverse2(floats, x));
  }

  static HWY_INLINE Vec last_terms(const float* from, int64_t count, Vec centre) {
    return hn::IfThenElse(hn::FirstN(floats, count), term(hn::LoadN(floats, from, count), centre),
                          identity());
  }

  static HWY_INLINE void finish_row(Vec total, float* to) {
    total = across_lanes(total);
    for (int64_t copy = 0; copy < widest; copy += lanes) hn::StoreU(total, floats, to + copy);
  }

  // The work of neighbouring rows overlaps, so a short row needs only one chain.
  static void along_short_row(const Tile* tiles, Extent extent) {
    const Tile out = tiles[0];
    const Tile in = tiles[1];
    const int64_t whole = (extent.columns - 1) / lanes * lanes;
    const int64_t rest = extent.columns - whole;
    for (int64_t row = 0; row < extent.rows; ++row) {
      const Vec centre = centre_at(tiles[2], row, 0, lanes);
      Vec total = last_terms(in.row(row) + (whole * in.step), rest, centre);
      for (int64_t column = 0; column < whole; column += lanes)
        total = combine(total, term(hn::LoadU(floats, in.row(row) + (column * in.step)), centre));
      finish_row(total, out.row(row));
    }
  }

  // Both directions fold runs first and then the runs' results, which keeps long sums accurate.

  static void along_row(const Tile* tiles, Extent extent) {
    if (extent.columns <= 8 * lanes) return along_short_row(tiles, extent);
    constexpr int64_t run = 256;
    const Tile in = tiles[1];
    const int64_t vectors = extent.columns / lanes;
    const int64_t rest = extent.columns % lanes;
    for (int64_t row = 0; row < extent.rows; ++row) {
      const Vec centre = centre_at(tiles[2], row, 0, lanes);
      Vec total = last_terms(in.row(row) + (vectors * lanes * in.step), rest, centre);
      for (int64_t done = 0; done < vectors; done += run)
        total = combine(total, of_vectors(in.row(row) + (done * lanes * in.step), lanes * in.step,
                                          std::min(run, vectors - done), centre));
      finish_row(total, tiles[0].row(row));
    }
  }

  static void along_column(const Tile* tiles, Extent extent) {
    constexpr int64_t run = 16;  // As many streams as the prefetcher follows.
    const Tile in = tiles[1];
    for (int64_t done = 0; done < extent.rows; done += run) {
      const int64_t rows = std::min(run, extent.rows - done);
      for (int64_t column = 0; column < extent.columns; column += lanes) {
        const int64_t count = std::min(lanes, extent.columns - column);
        const float* from = in.row(done) + (column * in.step);
        float* to = tiles[0].data + column;
        const Vec centre = centre_at(tiles[2], 0, column, count);
        Vec total = done == 0 ? identity() : hn::LoadN(floats, to, count);
        if (count == lanes) total = combine(total, of_vectors(from, in.row_stride, rows, centre));
        for (int64_t row = 0; row < rows && count < lanes; ++row)
          total =
              combine(total, term(hn::LoadN(floats, from + (row * in.row_stride), count), centre));
        hn::StoreN(total, floats, to, count);
      }
    }
  }

  static constexpr std::array<TileFunction, 2> both{along_row, along_column};
};

}  // namespace

TileFunction find_pointwise(ir::Fn function) {
#define TENON_ENTRY(name, arity) &pointwise<fn::name, arity>,
  constexpr std::array table{TENON_POINTWISE_FUNCTIONS(TENON_ENTRY)};
#undef TENON_ENTRY
  return table.at(std::to_underlying(function));
}

TileFunction find_fold(Fold fold, Along along) {
  using enum Fold;
  constexpr std::array table{Folder<sum>::both,         Folder<product>::both,
                             Folder<largest>::both,     Folder<smallest>::both,
                             Folder<centred_sum>::both, Folder<centred_squares>::both};
  return table.at(std::to_underlying(fold)).at(std::to_underlying(along));
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

TileFunction pointwise_function(Isa isa, ir::Fn fn) {
  return TENON_BUILD_FOR(isa, find_pointwise)(fn);
}
TileFunction fold_function(Isa isa, Fold fold, Along along) {
  return TENON_BUILD_FOR(isa, find_fold)(fold, along);
}

}  // namespace tenon::kernels::simd
#endif
