#pragma once

#include <algorithm>

#include "backend/threads.hpp"
#include "kernels/simd/nest.hpp"

namespace tenon::kernels::simd {

/// Cuts the loops of a nest into tiles, and shares them among threads.
class Tiling {
 public:
  Tiling(const Nest& nest, Extent tile)
      : whole_{nest.rows(), nest.columns()},
        tile_(tile),
        row_blocks_(ceil_div(whole_.rows, tile.rows)),
        column_blocks_(ceil_div(whole_.columns, tile.columns)),
        outer_(element_count(slice(nest.extents, 0, -2))) {}
  /// For a nest without folds, with tiles of about this many elements.
  Tiling(const Nest& nest, int64_t elements) : Tiling(nest, pointwise_tile(nest, elements)) {}

  static Extent pointwise_tile(const Nest& nest, int64_t elements) {
    return rows_of(nest, std::min(nest.columns(), nest.transposes() ? 64 : elements), elements);
  }
  /// As many rows of `columns` as `elements` have room for.
  static Extent rows_of(const Nest& nest, int64_t columns, int64_t elements) {
    return {std::clamp<int64_t>(elements / round_up(columns, widest), 1, nest.rows()), columns};
  }

  Extent tile() const { return tile_; }
  int64_t tiles() const { return outer_ * row_blocks_ * column_blocks_; }
  /// How many of the threads on offer pay, with this many operations on each element.
  int threads_for(size_t operations, int offered) const {
    const auto elements = static_cast<double>(outer_ * whole_.rows * whole_.columns);
    return worth_threads(elements * static_cast<double>(operations))
               ? static_cast<int>(std::min<int64_t>(offered, tiles()))
               : 1;
  }

  /// Calls `body(corner, extent, thread)` for each tile.
  template <class Body>
  void for_each(int threads, const Body& body) const {
    parallel_for(threads, tiles(), [&](int64_t tile, int thread) {
      const int64_t band = tile / column_blocks_;
      const Corner corner{band / row_blocks_, band % row_blocks_ * tile_.rows,
                          tile % column_blocks_ * tile_.columns};
      body(corner,
           Extent{std::min(tile_.rows, whole_.rows - corner.row),
                  std::min(tile_.columns, whole_.columns - corner.column)},
           thread);
    });
  }

 private:
  Extent whole_;
  Extent tile_;
  int64_t row_blocks_;
  int64_t column_blocks_;
  int64_t outer_;
};

}  // namespace tenon::kernels::simd
