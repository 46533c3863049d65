#pragma once

#include "backend/graph.hpp"
#include "kernels/reference/array.hpp"

namespace tenon::reference {

struct SpecCall {
  const Attributes& attributes;
  const Arrays& inputs;
  const std::vector<ir::TensorType>& outputs;

  const Array& operator[](size_t input) const { return inputs[input]; }
  template <class T>
  const T& operator[](AttributeKey<T> key) const {
    return attributes[key];
  }
  const Dims& shape() const { return outputs[0].shape; }
};

/// Evaluates a spec op from its definition, with no help from lowering. It may return optional
/// outputs that were not asked for.
using SpecReference = std::vector<Array> (*)(const SpecCall&);

/// Null for the ops that the framework runs.
SpecReference spec_reference(OpKind kind);

}  // namespace tenon::reference
