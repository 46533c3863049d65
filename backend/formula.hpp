#pragma once

#include <span>
#include <vector>

#include "backend/graph.hpp"

namespace tenon::ir {

/// A program together with the values that it reads.
struct BoundProgram {
  Program program;
  std::vector<ValueId> inputs;
};

/// Writes a program in terms of a graph's values:
///
///     Formula f;
///     const Operand y = f(Fn::relu, f(Fn::add, f.input(x), 1));
class Formula {
 public:
  Formula() = default;
  /// For an epilogue. The op's own operands stay its first inputs.
  explicit Formula(std::vector<ValueId> op_operands)
      : inputs_(std::move(op_operands)), op_operands_(inputs_.size()) {}

  Operand input(ValueId value);
  /// Adds a step, unless there is one like it.
  Operand operator()(Fn fn, Operand a, Operand b = {}, Operand c = {});
  /// Adds another program's steps, and returns its results.
  std::vector<Operand> include(const Program& program, std::span<const Operand> inputs,
                               Operand head = Operand::head());
  std::vector<Operand> include(const Program& program, std::span<const ValueId> inputs,
                               Operand head = Operand::head());

  /// Leaves out the steps and inputs that the results do not need.
  BoundProgram finish(std::span<const Operand> results) const;
  BoundProgram finish(Operand result) const { return finish(std::span(&result, 1)); }

 private:
  std::vector<Step> steps_;
  std::vector<ValueId> inputs_;
  size_t op_operands_ = 0;
};

}  // namespace tenon::ir
