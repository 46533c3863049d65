#pragma once

#include "kernels/simd/matrix/left_rows.hpp"

namespace tenon::kernels::simd {

/// How attention is cut into tiles for the caches, and into tasks for the threads.
class Division {
 public:
  /// A tile of scores fits the L1 cache.
  static constexpr int64_t tile_rows = 4 * gemm_rows;

  struct Sizes {
    int64_t matrices;  ///< Of keys.
    int64_t rows;      ///< Of queries, for each matrix.
    int64_t keys;
    int64_t words;  ///< In one key and its value.
  };

  /// With `fits_l2`, a tile's keys and values take at most half of that cache.
  Division(const Sizes& sizes, bool fits_l2, int most_threads);

  /// A block is the queries that share one packing of the keys.
  int64_t blocks() const { return matrices_ * ceil_div(rows_, block_rows); }
  Range rows_of(int64_t block) const;

  int64_t tile_keys;
  int64_t block_rows;
  int64_t splits;  ///< Tasks for each block, among which its keys are shared out.
  int threads;

 private:
  int64_t matrices_;
  int64_t rows_;
};

}  // namespace tenon::kernels::simd
