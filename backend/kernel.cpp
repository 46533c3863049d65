#include "backend/kernel.hpp"

#include <utility>

#include "backend/buffer.hpp"

namespace tenon {

size_t Kernel::reserve_scratch(size_t bytes) {
  return std::exchange(traits_.scratchpad_bytes, traits_.scratchpad_bytes + aligned(bytes));
}

}  // namespace tenon
