#pragma once

#include <cstddef>
#include <memory>

namespace tenon {

/// A cache line, and the widest vector.
inline constexpr std::size_t alignment = 64;

constexpr std::size_t aligned(std::size_t bytes) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Aligned, uninitialised memory. Large buffers lie on huge pages where the system has them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }

  /// Grows to at least `bytes`. Growing loses the contents.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > size()) {
      data_.reset();
      *this = Buffer(bytes);
    }
    return data();
  }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace tenon
