#pragma once

#include "kernels/reference/spec_ops.hpp"

// These take the inputs of the spec ops, and return every result that the cell has.
namespace tenon::reference {

/// If the first result is of u8, the sequence and the weights are codes.
std::vector<Array> recurrent(const ir::Recurrent& op, const Arrays& inputs, DataType result);
std::vector<Array> recurrent_gradients(const ir::Recurrent& op, const Arrays& inputs);

std::vector<Array> spec_recurrent(const SpecCall& call);
std::vector<Array> spec_recurrent_backward(const SpecCall& call);

}  // namespace tenon::reference
