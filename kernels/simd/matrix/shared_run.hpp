#pragma once

#include <algorithm>
#include <atomic>

#include "backend/buffer.hpp"
#include "kernels/simd/matrix/left_rows.hpp"

namespace tenon::kernels::simd {

/// A run of units of work, in lines of equal length. Its owner takes them from the front, and
/// threads that have finished their own take them from the back. Each takes a part of one line.
class alignas(alignment) SharedRun {
 public:
  SharedRun(int64_t lines, int64_t line)
      : left_({0, static_cast<int32_t>(lines * line)}), line_(static_cast<int32_t>(line)) {}

  /// These return an empty range once nothing is left.
  Range take_front() { return take(true); }
  Range take_back() { return take(false); }

 private:
  struct alignas(int64_t) Left {
    int32_t begin;
    int32_t end;
  };

  // Parts shrink towards the end, so that there are few of them and yet all finish together.
  Range take(bool front) {
    Left left = left_.load(std::memory_order_relaxed);
    while (left.begin < left.end) {
      const int32_t most = (left.end - left.begin + 1) / 2;
      const int32_t cut = front ? left.begin + std::min(most, line_ - (left.begin % line_))
                                : left.end - std::min(most, ((left.end - 1) % line_) + 1);
      if (left_.compare_exchange_weak(left, front ? Left{cut, left.end} : Left{left.begin, cut},
                                      std::memory_order_relaxed))
        return front ? Range{left.begin, cut} : Range{cut, left.end};
    }
    return {0, 0};
  }

  std::atomic<Left> left_;
  int32_t line_;
};

}  // namespace tenon::kernels::simd
