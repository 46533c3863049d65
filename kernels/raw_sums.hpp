#pragma once

#include "kernels/problem.hpp"

namespace tenon::kernels {

inline bool multiplies_bytes(const Problem& problem) {
  const DataType source = problem.inputs[0].type;
  return ir::zero_point_of(problem.op) != nullptr && problem.inputs[1].type == DataType::s8 &&
         (source == DataType::u8 || source == DataType::s8);
}

/// Whether the result is a product's integer sums themselves, which must not be rounded.
inline bool gives_raw_sums(const Problem& problem) {
  return multiplies_bytes(problem) && problem.outputs[0].type == DataType::s32 &&
         ir::epilogue_of(problem.op)->empty();
}

}  // namespace tenon::kernels
