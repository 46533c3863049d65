#pragma once

#include <cstddef>
#include <span>

#include "kernels/reference/array.hpp"

namespace tenon::test {

/// Memory that starts as NaN and ends at a page which cannot be touched, so overruns crash.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t bytes);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return bytes_.data(); }
  std::span<std::byte> bytes() const { return bytes_; }
  void fill_with_nan() const;

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

/// A tensor in guarded memory. It is row-major unless it has strides.
struct GuardedTensor {
  explicit GuardedTensor(LogicalTensor described);
  GuardedTensor(LogicalTensor described, const reference::Array& values);

  reference::Array values() const;
  /// Whether the memory between its elements is still as it started.
  bool has_untouched_gaps() const;

  LogicalTensor description;
  GuardedMemory memory;
};

}  // namespace tenon::test
