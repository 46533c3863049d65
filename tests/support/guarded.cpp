#include "tests/support/guarded.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace tenon::test {
namespace {

constexpr int nan_byte = 0xff;

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(static_cast<int64_t>(bytes), page);
  void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)
    throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(start), usable + page};
  bytes_ = mapping_.first(usable).last(bytes);
  std::memset(start, nan_byte, usable);
}

GuardedMemory::~GuardedMemory() { munmap(mapping_.data(), mapping_.size()); }

void GuardedMemory::fill_with_nan() const { std::memset(data(), nan_byte, bytes_.size()); }

GuardedTensor::GuardedTensor(LogicalTensor described)
    : description(std::move(described)), memory(description.bytes()) {
  if (!description.strides) description.strides = dense_strides(*description.shape);
}

GuardedTensor::GuardedTensor(LogicalTensor described, const reference::Array& values)
    : GuardedTensor(std::move(described)) {
  store(values, memory.data(), description.type, *description.strides);
}

reference::Array GuardedTensor::values() const {
  return reference::load(memory.data(), description.type, *description.shape, *description.strides);
}

bool GuardedTensor::has_untouched_gaps() const {
  const int64_t size = bits_of(description.type) / 8;
  if (size == 0 ||
      memory.bytes().size() == bytes_of(description.type, element_count(*description.shape)))
    return true;
  std::vector<std::byte> rest(memory.bytes().begin(), memory.bytes().end());
  reference::for_each_offset(*description.shape, *description.strides,
                             [&](int64_t /*index*/, int64_t offset) {
                               std::memset(&rest[offset * size], nan_byte, size);
                             });
  return std::ranges::all_of(rest, [](std::byte byte) { return byte == std::byte{nan_byte}; });
}

}  // namespace tenon::test
