#include "backend/formula.hpp"

#include <algorithm>

namespace tenon::ir {
namespace {

using Kind = Operand::Kind;

// The index of `item`, which is appended unless it stands at `from` or later.
template <class T>
size_t intern(std::vector<T>& list, const T& item, size_t from = 0) {
  const size_t index = std::find(list.begin() + from, list.end(), item) - list.begin();
  if (index == list.size()) list.push_back(item);
  return index;
}

}  // namespace

Operand Formula::input(ValueId value) {
  return Operand::input(intern(inputs_, value, op_operands_));
}

Operand Formula::operator()(Fn fn, Operand a, Operand b, Operand c) {
  return fn == Fn::copy ? a : Operand::step(intern(steps_, Step{fn, {a, b, c}}));
}

std::vector<Operand> Formula::include(const Program& program, std::span<const Operand> inputs,
                                      Operand head) {
  if (program.empty()) return {head};
  std::vector<Operand> steps;
  for (Step step : program.steps) {
    for (Operand& operand : step.operands()) {
      if (operand.kind == Kind::head)
        operand = head;
      else if (operand.kind == Kind::input)
        operand = inputs[operand.index];
      else if (operand.kind == Kind::step)
        operand = steps[operand.index];
    }
    steps.push_back((*this)(step.fn, step.slots[0], step.slots[1], step.slots[2]));
  }
  std::vector<Operand> results;
  for (const int step : program.results) results.push_back(steps[step]);
  return results;
}

std::vector<Operand> Formula::include(const Program& program, std::span<const ValueId> inputs,
                                      Operand head) {
  std::vector<Operand> operands;
  for (const ValueId value : inputs) operands.push_back(input(value));
  return include(program, operands, head);
}

BoundProgram Formula::finish(std::span<const Operand> results) const {
  std::vector<bool> needed(steps_.size());
  const auto need = [&](std::span<const Operand> operands) {
    for (const Operand operand : operands)
      if (operand.kind == Kind::step) needed[operand.index] = true;
  };
  need(results);
  for (size_t i = steps_.size(); i-- > 0;)
    if (needed[i]) need(steps_[i].operands());

  BoundProgram bound{{}, inputs_};
  bound.inputs.resize(op_operands_);
  std::vector<int> renumbered(steps_.size());
  const auto keep = [&](Step step) {
    for (Operand& operand : step.operands()) {
      if (operand.kind == Kind::step) operand.index = renumbered[operand.index];
      if (operand.kind == Kind::input)
        operand = Operand::input(intern(bound.inputs, inputs_[operand.index], op_operands_));
    }
    bound.program.steps.push_back(step);
    return static_cast<int>(bound.program.steps.size()) - 1;
  };
  for (size_t i = 0; i < steps_.size(); ++i)
    if (needed[i]) renumbered[i] = keep(steps_[i]);
  for (const Operand result : results) {
    if (result.kind == Kind::head) continue;
    bound.program.results.push_back(result.kind == Kind::step ? renumbered[result.index]
                                                              : keep({Fn::copy, {result}}));
  }
  return bound;
}

}  // namespace tenon::ir
