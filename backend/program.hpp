#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tenon::ir {

// clang-format off
/// Functions of one position, as X(name, arity). NaN passes through all but the comparisons,
/// which give 1 or 0, and the side that `select` does not pick.
#define TENON_POINTWISE_FUNCTIONS(X)                                                              \
  X(copy, 1) X(abs, 1) X(square, 1) X(sqrt, 1) X(exp, 1) X(log, 1) X(round, 1)                    \
  X(relu, 1) X(tanh, 1) X(sigmoid, 1) X(swish, 1) X(gelu_erf, 1) X(gelu_tanh, 1)                  \
  X(hard_swish, 1) X(softplus, 1) X(mish, 1) X(to_bf16, 1) X(to_f16, 1) X(sin, 1) X(cos, 1)       \
  X(add, 2) X(sub, 2) X(mul, 2) X(div, 2) X(max, 2) X(min, 2) X(pow, 2)                           \
  X(elu, 2) X(leaky_relu, 2) X(greater, 2) X(greater_equal, 2) X(equal, 2)                        \
  X(clamp, 3) X(select, 3) X(mul_add, 3)

/// Functions of a whole line of positions along the op's axis. A reduction gives every position
/// of the line the same value.
#define TENON_REDUCTIONS(X) \
  X(sum, 1) X(mean, 1) X(product, 1) X(largest, 1) X(smallest, 1) X(log_sum_exp, 1)
#define TENON_LINE_FUNCTIONS(X) X(softmax, 1) X(softmax_or_zero, 1)

#define TENON_FUNCTIONS(X) TENON_POINTWISE_FUNCTIONS(X) TENON_REDUCTIONS(X) TENON_LINE_FUNCTIONS(X)
// clang-format on

enum class Fn : std::uint8_t {
#define TENON_DECLARE_FUNCTION(name, arity) name,
  TENON_FUNCTIONS(TENON_DECLARE_FUNCTION)
#undef TENON_DECLARE_FUNCTION
};

std::string_view name_of(Fn fn);
std::optional<Fn> function_named(std::string_view name);
int arity_of(Fn fn);
constexpr bool is_pointwise(Fn fn) { return fn < Fn::sum; }
constexpr bool is_reduction(Fn fn) { return fn >= Fn::sum && fn < Fn::softmax; }

struct Operand {
  enum class Kind : std::uint8_t {
    literal,
    head,        ///< In an epilogue, the result of the op itself.
    input,       ///< An input of the op, broadcast by NumPy's rule.
    step,        ///< An earlier step.
    coordinate,  ///< The position on an axis, which is counted from the end.
  };

  /// Implicit, so that numbers can stand in formulas.
  Operand(float literal = 0) : index(std::bit_cast<int>(literal)) {}  // NOLINT(*-explicit-*)
  Operand(Kind kind, int index) : kind(kind), index(index) {}
  static Operand head() { return {Kind::head, 0}; }
  static Operand input(size_t index) { return {Kind::input, static_cast<int>(index)}; }
  static Operand step(size_t index) { return {Kind::step, static_cast<int>(index)}; }
  static Operand coordinate(std::int64_t axis) {
    return {Kind::coordinate, static_cast<int>(axis)};
  }

  float literal() const { return std::bit_cast<float>(index); }
  bool operator==(const Operand&) const = default;

  Kind kind = Kind::literal;
  int index;
};

struct Step {
  Fn fn;
  std::array<Operand, 3> slots;

  std::span<const Operand> operands() const { return std::span(slots).first(arity_of(fn)); }
  std::span<Operand> operands() { return std::span(slots).first(arity_of(fn)); }
  bool operator==(const Step&) const = default;
};

/// Fused elementwise work, alone or as an op's epilogue. Steps compute in f32 or better. A result
/// is rounded to the nearest value of its output's type, and saturates if that is an integer.
struct Program {
  std::vector<Step> steps;
  std::vector<int> results;  ///< The step behind each output. An empty epilogue has none.

  bool empty() const { return steps.empty(); }
  bool is_pointwise() const;
  bool reads(Operand operand) const;
  bool reads(Operand::Kind kind) const;
  /// What a chain passes to step `index`: the step before it, or the head.
  static Operand before(size_t index) {
    return index == 0 ? Operand::head() : Operand::step(index - 1);
  }
  /// Whether only the value passed to step `index` crosses a cut in front of it.
  bool can_cut_before(size_t index) const;
  /// The steps from a cut on, with the value that crosses it as their head.
  Program after_cut(size_t index) const;

  bool operator==(const Program&) const = default;
};

}  // namespace tenon::ir
