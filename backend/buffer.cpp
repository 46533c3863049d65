#include "backend/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "interface/text.hpp"

namespace tenon {

Buffer::Buffer(std::size_t bytes) : size_(bytes) {
  // Huge pages spare the TLB, and map a buffer evenly onto the sets of the L2 cache.
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const bool huge = bytes >= huge_page / 2;
  const std::size_t unit = huge ? huge_page : alignment;
  const std::size_t rounded = std::max((bytes + unit - 1) / unit * unit, unit);
  // No address space is larger, and rounding a size beyond it may wrap around.
  constexpr std::size_t most_bytes = std::size_t{1} << 57U;
  if (bytes <= most_bytes) data_.reset(static_cast<std::byte*>(std::aligned_alloc(unit, rounded)));
  if (!data_) fail(Status::out_of_memory, "out of memory: cannot allocate ", bytes, " bytes");
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data_.get(), rounded, MADV_HUGEPAGE);
#endif
}

void Buffer::Free::operator()(std::byte* data) const { std::free(data); }

}  // namespace tenon
