#pragma once

#include <cstddef>
#include <map>

namespace tenon::passes {

/// Hands out aligned offsets within one block of memory. The lowest gap that fits is taken, which
/// keeps the block small and reuses memory that is still in the cache.
class Arena {
 public:
  size_t allocate(size_t bytes);
  void release(size_t offset, size_t bytes);
  /// The most that was ever in use.
  size_t size() const { return size_; }

 private:
  std::map<size_t, size_t> gaps_;  ///< Bytes, by offset. No two touch.
  size_t size_ = 0;
};

}  // namespace tenon::passes
