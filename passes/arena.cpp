#include "passes/arena.hpp"

#include <algorithm>

#include "backend/buffer.hpp"
#include "interface/text.hpp"

namespace tenon::passes {

size_t Arena::allocate(size_t bytes) {
  bytes = aligned(bytes);
  if (bytes == 0) return 0;
  // A gap at the end fits anything, as the block can grow.
  const auto fits = [&](const auto& entry) {
    return entry.second >= bytes || entry.first + entry.second == size_;
  };
  // Of very many gaps, only the lowest and the highest are tried, or planning would be quadratic.
  constexpr size_t most_at_each_end = 256;
  auto gap = gaps_.begin();
  for (size_t tried = 1; gap != gaps_.end() && !fits(*gap); ++tried) {
    const bool skips = tried == most_at_each_end && gaps_.size() > 2 * most_at_each_end;
    gap = skips ? std::prev(gaps_.end(), most_at_each_end) : std::next(gap);
  }
  size_t offset = size_;
  if (gap != gaps_.end()) {
    offset = gap->first;
    if (gap->second > bytes) gaps_.emplace(offset + bytes, gap->second - bytes);
    gaps_.erase(gap);
  }
  size_ = std::max(size_, offset + bytes);
  if (size_ > size_t{1} << 62U) fail(Status::out_of_memory, "the graph needs more than 2^62 bytes");
  return offset;
}

void Arena::release(size_t offset, size_t bytes) {
  bytes = aligned(bytes);
  if (bytes == 0) return;
  if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
    bytes += next->second;
    gaps_.erase(next);
  }
  const auto after = gaps_.lower_bound(offset);
  const auto previous = after == gaps_.begin() ? gaps_.end() : std::prev(after);
  if (previous != gaps_.end() && previous->first + previous->second == offset)
    previous->second += bytes;
  else
    gaps_.emplace(offset, bytes);
}

}  // namespace tenon::passes
