#include "backend/program.hpp"

#include <utility>

#include "interface/text.hpp"

namespace tenon::ir {
namespace {

#define TENON_NAME(name, arity) std::string_view(#name),
#define TENON_ARITY(name, arity) arity,
constexpr std::array function_names{TENON_FUNCTIONS(TENON_NAME)};
constexpr std::array function_arities{TENON_FUNCTIONS(TENON_ARITY)};
#undef TENON_NAME
#undef TENON_ARITY

bool any_operand(std::span<const Step> steps, const auto& test) {
  return std::ranges::any_of(
      steps, [&](const Step& step) { return std::ranges::any_of(step.operands(), test); });
}

}  // namespace

std::string_view name_of(Fn fn) { return function_names.at(std::to_underlying(fn)); }
std::optional<Fn> function_named(std::string_view name) {
  return enumerator_named<Fn>(function_names, name);
}
int arity_of(Fn fn) { return function_arities.at(std::to_underlying(fn)); }

bool Program::is_pointwise() const {
  return std::ranges::all_of(steps, ir::is_pointwise, &Step::fn);
}

bool Program::reads(Operand operand) const {
  return any_operand(steps, [&](Operand candidate) { return candidate == operand; });
}

bool Program::reads(Operand::Kind kind) const {
  return any_operand(steps, [&](Operand candidate) { return candidate.kind == kind; });
}

bool Program::can_cut_before(size_t index) const {
  return !any_operand(std::span(steps).subspan(index), [&](Operand operand) {
    const bool earlier =
        operand.kind == Operand::Kind::head ||
        (operand.kind == Operand::Kind::step && std::cmp_less(operand.index, index));
    return earlier && operand != before(index);
  });
}

Program Program::after_cut(size_t index) const {
  Program rest;
  for (Step step : std::span(steps).subspan(index)) {
    for (Operand& operand : step.operands()) {
      if (operand == before(index)) operand = Operand::head();
      if (operand.kind == Operand::Kind::step) operand.index -= static_cast<int>(index);
    }
    rest.steps.push_back(step);
  }
  if (!rest.empty()) rest.results = {results.front() - static_cast<int>(index)};
  return rest;
}

}  // namespace tenon::ir
