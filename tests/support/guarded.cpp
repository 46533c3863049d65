#include "tests/support/guarded.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

namespace tenon::test {
namespace {

constexpr int nan_byte = 0xff;

// Mappings that end in a closed page. Small ones are used again, as making one takes longer than
// most kernels do.
class Mappings {
 public:
  static Mappings& shared() {
    static auto* const all = new Mappings;
    return *all;
  }

  std::span<std::byte> take(size_t usable, size_t page) {
    const std::scoped_lock lock(mutex_);
    if (const auto spare = spares_.extract(usable + page)) return {spare.mapped(), spare.key()};
    void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
    return {static_cast<std::byte*>(start), usable + page};
  }

  void give_back(std::span<std::byte> mapping) {
    const std::scoped_lock lock(mutex_);
    if (mapping.size() <= largest_spare)
      spares_.emplace(mapping.size(), mapping.data());
    else
      munmap(mapping.data(), mapping.size());
  }

 private:
  static constexpr size_t largest_spare = 128 << 10;
  std::mutex mutex_;
  std::multimap<size_t, std::byte*> spares_;
};

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(static_cast<int64_t>(bytes), page);
  mapping_ = Mappings::shared().take(usable, page);
  bytes_ = mapping_.first(usable).last(bytes);
  std::memset(mapping_.data(), nan_byte, usable);
}

GuardedMemory::~GuardedMemory() { Mappings::shared().give_back(mapping_); }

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
