#include "tools/support/tensors.hpp"

#include <cstring>

namespace tenon::tools {

Tensor::Tensor(LogicalTensor described)
    : description(std::move(described)), memory(description.bytes()) {
  if (!description.strides) description.strides = dense_strides(*description.shape);
  std::memset(memory.data(), 0xff, memory.size());
}

Tensor::Tensor(LogicalTensor described, const reference::Array& values)
    : Tensor(std::move(described)) {
  store(values, memory.data(), description.type, *description.strides);
}

reference::Array Tensor::values() const {
  return reference::load(memory.data(), description.type, *description.shape, *description.strides);
}

}  // namespace tenon::tools
