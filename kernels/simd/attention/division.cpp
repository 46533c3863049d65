#include "kernels/simd/attention/division.hpp"

#include <algorithm>

#include "backend/threads.hpp"
#include "kernels/processor.hpp"

namespace tenon::kernels::simd {

Division::Division(const Sizes& sizes, bool fits_l2, int most_threads)
    : matrices_(sizes.matrices), rows_(sizes.rows) {
  constexpr int64_t most_keys = 256;
  constexpr int64_t step = 4 * widest;
  const int64_t room = fits_l2 ? l2_cache_bytes() / 2 / (sizes.words * word_bytes) : most_keys;
  tile_keys = std::min(std::clamp(room / step * step, step, most_keys), round_up(sizes.keys, step));

  const double work =
      static_cast<double>(matrices_ * (rows_ + 8)) * static_cast<double>(sizes.keys * sizes.words);
  threads = worth_threads(work / 8) ? most_threads : 1;
  const int64_t wanted_tasks = threads > 1 ? 3 * threads : 1;
  const int64_t row_blocks =
      std::max(ceil_div(rows_, 16 * tile_rows),
               std::min(ceil_div(wanted_tasks, matrices_), ceil_div(rows_, 2 * tile_rows)));
  block_rows = std::min(rows_, round_up(ceil_div(rows_, row_blocks), gemm_rows));
  // With too few blocks of queries to go round, the keys are shared out as well.
  splits = blocks() % threads == 0 ? 1
                                   : std::min(round_up(ceil_div(wanted_tasks, blocks()),
                                                       blocks() < wanted_tasks ? threads : 1),
                                              ceil_div(sizes.keys, tile_keys));
}

Range Division::rows_of(int64_t block) const {
  const int64_t per_matrix = ceil_div(rows_, block_rows);
  const int64_t begin = (block / per_matrix * rows_) + (block % per_matrix * block_rows);
  return {begin, std::min(begin + block_rows, ((block / per_matrix) + 1) * rows_)};
}

}  // namespace tenon::kernels::simd
