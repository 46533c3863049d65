#pragma once

#include <map>

#include "backend/buffer.hpp"
#include "kernels/reference/array.hpp"
#include "tenon/logical_tensor.hpp"

namespace tenon::tools {

/// A tensor that owns its memory.
struct Tensor {
  /// Needs a full shape, and is row-major unless it has strides. Floats start as NaN.
  explicit Tensor(LogicalTensor described);
  Tensor(LogicalTensor described, const reference::Array& values);

  reference::Array values() const;

  LogicalTensor description;
  Buffer memory;
};

using Tensors = std::map<Id, Tensor>;

}  // namespace tenon::tools
