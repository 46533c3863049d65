#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using Expression = Operand (*)(Formula& f, Operand x, const Site& op);

// A Constant becomes part of the program, which spares a kernel its argument.
Operand operand(Formula& f, const Site& op, size_t input) {
  const ir::Node* producer = op.out.graph().producer_of(op[input]);
  const auto* literal = producer != nullptr ? producer->as<ir::Literal>() : nullptr;
  return literal != nullptr && op.rank(input) == 0 ? literal->values[0] : f.input(op[input]);
}

// An op that is one expression of its first input, and perhaps of others.
template <Expression expression>
Results formula(const Site& op) {
  Formula f;
  const Operand result = expression(f, operand(f, op, 0), op);
  return {op.out.add(f, result, op.result())};
}

template <Fn fn>
Operand of_inputs(Formula& f, Operand x, const Site& op) {
  const Operand second = op.has_input(1) ? operand(f, op, 1) : Operand();
  return f(fn, x, second, op.has_input(2) ? operand(f, op, 2) : Operand());
}

template <Fn fn>
constexpr Handler plain = formula<of_inputs<fn>>;

template <Fn fn>
Operand swapped(Formula& f, Operand x, const Site& op) {
  return f(fn, operand(f, op, 1), x);
}

Operand is_zero(Formula& f, Operand x, const Site& /*op*/) { return f(Fn::equal, x, 0); }

// A second op, so that a step on s64 stands alone.
template <Expression expression>
Results negated(const Site& op) {
  Formula f;
  return {op.out.add(f, is_zero(f, f.input(formula<expression>(op)[0]), op), op.result())};
}

template <Fn fn>
Operand with_alpha(Formula& f, Operand x, const Site& op) {
  return f(fn, x, op[attr::alpha]);
}

Operand clamp(Formula& f, Operand x, const Site& op) {
  return f(Fn::clamp, x, op[attr::min], op[attr::max]);
}
Operand gelu(Formula& f, Operand x, const Site& op) {
  return f(op[attr::mode] == "gelu_erf" ? Fn::gelu_erf : Fn::gelu_tanh, x);
}
Operand reciprocal(Formula& f, Operand x, const Site& /*op*/) { return f(Fn::div, 1, x); }
Operand reciprocal_root(Formula& f, Operand x, const Site& /*op*/) {
  return f(Fn::div, 1, f(Fn::sqrt, x));
}
Operand bias_add(Formula& f, Operand x, const Site& op) {
  return f(Fn::add, x, op.on_channels(f, op[1]));
}
Operand squared_difference(Formula& f, Operand x, const Site& op) {
  return f(Fn::square, f(Fn::sub, x, f.input(op[1])));
}

Operand hard_sigmoid(Formula& f, Operand x, const Site& op) {
  return f(Fn::clamp, f(Fn::mul_add, x, op[attr::alpha], op[attr::beta]), 0, 1);
}

Operand soft_plus(Formula& f, Operand x, const Site& op) {
  const float beta = op[attr::beta];
  return beta == 1 ? f(Fn::softplus, x) : f(Fn::div, f(Fn::softplus, f(Fn::mul, x, beta)), beta);
}

Operand power(Formula& f, Operand x, const Site& op) {
  const float exponent = op[attr::beta];
  if (exponent == 1) return x;
  if (exponent == 2) return f(Fn::square, x);
  if (exponent == 3) return f(Fn::mul, f(Fn::square, x), x);
  return exponent == -1 ? f(Fn::div, 1, x) : f(Fn::pow, x, exponent);
}

Operand gen_index(Formula& /*f*/, Operand /*x*/, const Site& op) {
  return Operand::coordinate(axis_from_end(op));
}

Results type_cast(const Site& op) {
  using enum DataType;
  const DataType type = op.result().type;
  if (type == boolean) return negated<is_zero>(op);
  if (type == f32 || type == s64) return plain<Fn::copy>(op);
  // The rounding is a step of its own, so that it survives fusion.
  Formula f;
  const Operand x = f.input(op.out[op[0]].type == s64 ? op.out.convert(op[0], f32) : op[0]);
  return {op.out.add(f, f(type == bf16 ? Fn::to_bf16 : Fn::to_f16, x), op.result())};
}

}  // namespace

std::vector<Row> elementwise() {
  using enum OpKind;
  return {
      {Abs, plain<Fn::abs>},
      {Add, plain<Fn::add>},
      {BiasAdd, formula<bias_add>},
      {Clamp, formula<clamp>},
      {Cos, plain<Fn::cos>},
      {Divide, plain<Fn::div>},
      {Elu, formula<with_alpha<Fn::elu>>},
      {Equal, plain<Fn::equal>},
      {Exp, plain<Fn::exp>},
      {GELU, formula<gelu>},
      {GenIndex, formula<gen_index>},
      {Greater, plain<Fn::greater>},
      {GreaterEqual, plain<Fn::greater_equal>},
      {HardSigmoid, formula<hard_sigmoid>},
      {HardSwish, plain<Fn::hard_swish>},
      {LeakyReLU, formula<with_alpha<Fn::leaky_relu>>},
      {Less, formula<swapped<Fn::greater>>},
      {LessEqual, formula<swapped<Fn::greater_equal>>},
      {Log, plain<Fn::log>},
      {LogicalAnd, plain<Fn::min>},
      {LogicalNot, formula<is_zero>},
      {LogicalOr, plain<Fn::max>},
      {Maximum, plain<Fn::max>},
      {Minimum, plain<Fn::min>},
      {Mish, plain<Fn::mish>},
      {Multiply, plain<Fn::mul>},
      {NotEqual, negated<of_inputs<Fn::equal>>},
      {Pow, formula<power>},
      {Reciprocal, formula<reciprocal>},
      {ReLU, plain<Fn::relu>},
      {Round, plain<Fn::round>},
      {Rsqrt, formula<reciprocal_root>},
      {Select, plain<Fn::select>},
      {Sigmoid, plain<Fn::sigmoid>},
      {Sin, plain<Fn::sin>},
      {SoftPlus, formula<soft_plus>},
      {Sqrt, plain<Fn::sqrt>},
      {Square, plain<Fn::square>},
      {SquaredDifference, formula<squared_difference>},
      {Subtract, plain<Fn::sub>},
      {Tanh, plain<Fn::tanh>},
      {TypeCast, type_cast},
  };
}

}  // namespace tenon::passes::lowering
