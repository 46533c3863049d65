#pragma once

#include <algorithm>

#include "interface/recurrence.hpp"
#include "kernels/problem.hpp"

namespace tenon::kernels {

inline Recurrence recurrence_of(const ir::Recurrent& op, const Problem& problem) {
  return {op.cell, op.direction, problem.inputs[RecurrentInput::src].shape,
          problem.inputs[RecurrentInput::hidden_weights].shape};
}

inline bool has_dense_tensors(const Problem& problem) {
  return std::ranges::all_of(problem.inputs, &Layout::is_dense) &&
         std::ranges::all_of(problem.outputs, &Layout::is_dense);
}

}  // namespace tenon::kernels
