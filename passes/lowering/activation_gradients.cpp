// The gradients of elementwise ops, and the two activations that only training has much use for.

#include <numbers>

#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using Gradient = Operand (*)(Formula& f, Operand x, Operand dy, const Site& op);

template <Gradient gradient>
Results formula(const Site& op) {
  Formula f;
  const std::array inputs{f.input(op[0]), f.input(op[1])};
  return {op.out.add(f, gradient(f, inputs[0], inputs[1], op), op.result())};
}

Operand if_greater(Formula& f, Operand a, Operand b, Operand then, Operand otherwise = 0) {
  return f(Fn::select, f(Fn::greater, a, b), then, otherwise);
}

Operand forward_result(Formula& f, Fn forward, Operand x, const Site& op) {
  return op[attr::use_dst] ? x : f(forward, x);
}

Operand sigmoid_slope(Formula& f, Operand y) { return f(Fn::mul, y, f(Fn::sub, 1, y)); }
Operand tanh_slope(Formula& f, Operand y) { return f(Fn::sub, 1, f(Fn::square, y)); }
// The slope of sigmoid at `factor * x`. It is even, and on the negative side nothing cancels.
Operand sigmoid_slope_at(Formula& f, Operand x, float factor) {
  return sigmoid_slope(f, f(Fn::sigmoid, f(Fn::mul, f(Fn::abs, x), -factor)));
}

Operand abs(Formula& f, Operand x, Operand dy, const Site& /*op*/) {
  return if_greater(f, x, 0, dy, if_greater(f, 0, x, f(Fn::sub, 0, dy)));
}
Operand clamp(Formula& f, Operand x, Operand dy, const Site& op) {
  return if_greater(f, x, op[attr::min], if_greater(f, op[attr::max], x, dy));
}
Operand relu(Formula& f, Operand x, Operand dy, const Site& /*op*/) {
  return if_greater(f, x, 0, dy);
}
Operand sigmoid(Formula& f, Operand x, Operand dy, const Site& op) {
  return f(Fn::mul, dy, op[attr::use_dst] ? sigmoid_slope(f, x) : sigmoid_slope_at(f, x, 1));
}
Operand sqrt(Formula& f, Operand x, Operand dy, const Site& op) {
  return f(Fn::div, dy, f(Fn::mul, forward_result(f, Fn::sqrt, x, op), 2));
}
Operand tanh(Formula& f, Operand x, Operand dy, const Site& op) {
  return f(Fn::mul, dy,
           op[attr::use_dst] ? tanh_slope(f, x) : f(Fn::mul, sigmoid_slope_at(f, x, 2), 4));
}
Operand soft_plus(Formula& f, Operand x, Operand dy, const Site& op) {
  return f(Fn::mul, dy, f(Fn::sigmoid, f(Fn::mul, x, op[attr::beta])));
}

Operand elu(Formula& f, Operand x, Operand dy, const Site& op) {
  const float alpha = op[attr::alpha];
  const Operand slope = op[attr::use_dst] ? f(Fn::add, x, alpha) : f(Fn::mul, f(Fn::exp, x), alpha);
  return if_greater(f, x, 0, dy, f(Fn::mul, dy, slope));
}

Operand hard_sigmoid(Formula& f, Operand x, Operand dy, const Site& op) {
  const Operand line = f(Fn::mul_add, x, op[attr::alpha], op[attr::beta]);
  return if_greater(f, line, 0, if_greater(f, 1, line, f(Fn::mul, dy, op[attr::alpha])));
}

Operand hard_swish(Formula& f, Operand x, Operand dy, const Site& /*op*/) {
  const Operand between = f(Fn::mul, dy, f(Fn::mul_add, x, 1.0F / 3, 0.5F));
  return if_greater(f, x, -3, if_greater(f, 3, x, between, dy));
}

// Further out the slopes of GELU and Mish are 0 or 1, and their formulas would overflow.
Operand tamed(Formula& f, Operand x) { return f(Fn::clamp, x, -100, 100); }

Operand mish(Formula& f, Operand wild, Operand dy, const Site& /*op*/) {
  const Operand x = tamed(f, wild);
  const Operand gate = f(Fn::tanh, f(Fn::softplus, x));
  const Operand swish = f(Fn::swish, x);
  return f(Fn::mul, dy, f(Fn::mul_add, swish, tanh_slope(f, gate), gate));
}

// GELU is x times a gate, so its slope is the gate plus x times the gate's slope.
Operand gelu(Formula& f, Operand wild, Operand dy, const Site& op) {
  constexpr float peak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const Operand x = tamed(f, wild);
  const Operand square = f(Fn::square, x);
  Operand gate;
  Operand slope;
  if (op[attr::mode] == "gelu_erf") {
    gate = if_greater(f, 1e-20F, square, 0.5F, f(Fn::div, f(Fn::gelu_erf, x), x));
    slope = f(Fn::mul, f(Fn::exp, f(Fn::mul, square, -0.5F)), peak);
  } else {
    constexpr float linear = 4 * peak;
    constexpr float cubic = 0.044715F * linear;
    gate = f(Fn::sigmoid, f(Fn::mul, x, f(Fn::mul_add, square, cubic, linear)));
    const Operand inner = f(Fn::mul_add, square, 3 * cubic, linear);
    slope = f(Fn::mul, sigmoid_slope(f, gate), inner);
  }
  return f(Fn::mul, dy, f(Fn::mul_add, x, slope, gate));
}

ValueId slopes(const Site& op) {
  return op.out.reshape(op[1], slope_shape(op.attributes, op.shape(1), op.rank(0)));
}

Results prelu(const Site& op) {
  Formula f;
  const Operand x = f.input(op[0]);
  return {op.out.add(f, f(Fn::leaky_relu, x, f.input(slopes(op))), op.result())};
}

Results prelu_backward(const Site& op) {
  const ValueId slope = slopes(op);
  const Dims kept = with_rank(op.out[slope].shape, op.rank(0));
  Dims shared_axes;
  for (int64_t axis = 0; axis < op.rank(0); ++axis)
    if (kept[axis] != op.shape(0)[axis]) shared_axes.push_back(axis);

  Formula f;
  const Operand x = f.input(op[0]);
  const Operand dy = f.input(op[2]);
  const std::array results{if_greater(f, x, 0, dy, f(Fn::mul, dy, f.input(slope))),
                           if_greater(f, x, 0, 0, f(Fn::mul, dy, x))};
  const DataType terms = shared_axes.empty() ? op.result(1).type : DataType::f32;
  const Results both = op.out.add_node(f, results, {op.result(), {terms, op.shape(0)}});
  return {both[0], reduce_axes(op.out, both[1], shared_axes, op.result(1), Fn::sum)};
}

Results dropout(const Site& op) {
  const ValueId probability = op.out.reshape(op[3], {});
  const ValueId kept = op.out.add(
      ir::RandomMask{}, {op.out.reshape(op[1], {}), op.out.reshape(op[2], {}), probability},
      {DataType::boolean, op.shape(0)});
  Formula f;
  const Operand x = f.input(op[0]);
  const Operand scaled = f(Fn::mul, x, f(Fn::div, 1, f(Fn::sub, 1, f.input(probability))));
  Results results{op.out.add(f, f(Fn::select, f.input(kept), scaled, 0), op.result())};
  if (op.node.outputs.size() > 1) results.push_back(op.out.convert(kept, DataType::u8));
  return results;
}

}  // namespace

std::vector<Row> activation_gradients() {
  using enum OpKind;
  return {
      {AbsBackward, formula<abs>},
      {ClampBackward, formula<clamp>},
      {Dropout, dropout},
      {EluBackward, formula<elu>},
      {GELUBackward, formula<gelu>},
      {HardSigmoidBackward, formula<hard_sigmoid>},
      {HardSwishBackward, formula<hard_swish>},
      {MishBackward, formula<mish>},
      {PReLU, prelu},
      {PReLUBackward, prelu_backward},
      {ReLUBackward, formula<relu>},
      {SigmoidBackward, formula<sigmoid>},
      {SoftPlusBackward, formula<soft_plus>},
      {SqrtBackward, formula<sqrt>},
      {TanhBackward, formula<tanh>},
  };
}

}  // namespace tenon::passes::lowering
