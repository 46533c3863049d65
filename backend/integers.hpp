#pragma once

#include <algorithm>

#include "backend/program.hpp"
#include "tenon/logical_tensor.hpp"

namespace tenon::ir {

/// Whether a program would go wrong if its inputs were converted to f32. An s32 may be converted
/// where it meets a float or a coordinate, but not where it meets another s32 or gives one.
inline bool needs_exact_integers(const Program& program, std::span<const DataType> inputs,
                                 std::span<const DataType> outputs) {
  const auto is_wide = [](DataType type) { return type == DataType::s32 || type == DataType::s64; };
  const auto reads_wide = [&](Operand operand) {
    return operand.kind == Operand::Kind::input && is_wide(inputs[operand.index]);
  };
  const int most = std::ranges::any_of(outputs, is_wide) ? 0 : 1;
  return std::ranges::contains(inputs, DataType::s64) ||
         std::ranges::contains(outputs, DataType::s64) ||
         std::ranges::any_of(program.steps, [&](const Step& step) {
           return std::ranges::count_if(step.operands(), reads_wide) > most;
         });
}

}  // namespace tenon::ir
