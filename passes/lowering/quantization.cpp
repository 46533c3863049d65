#include <algorithm>

#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using enum DataType;

bool all_equal(const std::vector<float>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

// A scale or a zero point from an attribute. One number for all is a scalar, and none is 0.
ValueId literal(const Site& op, std::vector<float> values) {
  const bool scalar = all_equal(values);
  if (scalar) values.resize(1);
  return op.out.add(ir::Literal{std::move(values)}, {},
                    {f32, scalar ? Dims() : quantization_shape(op.attributes, op.shape(0))});
}

std::vector<float> zero_points(const Site& op) {
  return {op[attr::zps].begin(), op[attr::zps].end()};
}

// A scale or a zero point from an input.
ValueId parameter(const Site& op, size_t input) {
  if (!op.has_input(input)) return literal(op, {});
  return op.out.reshape(op[input], element_count(op.shape(input)) == 1
                                       ? Dims()
                                       : quantization_shape(op.attributes, op.shape(0)));
}

Results dequantize(const Site& op) {
  return {op.out.add(ir::Dequantize{},
                     {op[0], literal(op, op[attr::scales]), literal(op, zero_points(op))},
                     op.result())};
}

Results dynamic_dequantize(const Site& op) {
  return {op.out.add(ir::Dequantize{}, {op[0], parameter(op, 1), parameter(op, 2)}, op.result())};
}

// Storing the result is what rounds it, and saturates an integer.
Results quantize(const Site& op) {
  Formula f;
  const auto operand = [&](const std::vector<float>& values) {
    return all_equal(values) ? Operand(values[0]) : f.input(literal(op, values));
  };
  std::vector<float> factors = op[attr::scales];
  for (float& factor : factors) factor = 1 / factor;
  Operand code = f.input(op[0]);
  if (!factors.empty()) code = f(Fn::mul, code, operand(factors));
  if (std::ranges::any_of(op[attr::zps], std::identity()))
    code = f(Fn::add, code, operand(zero_points(op)));
  return {op.out.add(f, code, op.result())};
}

Results dynamic_quantize(const Site& op) {
  Formula f;
  const Operand x = f.input(op[0]);
  const Operand scaled = f(Fn::div, x, f.input(parameter(op, 1)));
  return {op.out.add(f, op.has_input(2) ? f(Fn::add, scaled, f.input(parameter(op, 2))) : scaled,
                     op.result())};
}

Results quantization_parameters(const Site& op) {
  Formula f;
  const Operand x = f.input(op[0]);
  const bool symmetric = op[attr::symmetric];
  const Operand top = f(Fn::relu, f(Fn::largest, symmetric ? f(Fn::abs, x) : x));
  const Operand range = symmetric ? top : f(Fn::sub, top, f(Fn::min, f(Fn::smallest, x), 0));
  const Operand step = f(Fn::div, range, symmetric ? 127 : 255);
  const Operand is_flat = f(Fn::equal, step, 0);
  std::vector results{f(Fn::select, is_flat, 1, step)};
  if (op.node.outputs.size() > 1) {
    const Operand codes_above_zero =
        symmetric ? Operand(127) : f(Fn::round, f(Fn::mul, f(Fn::div, top, range), 255));
    results.push_back(f(Fn::select, is_flat, 0, f(Fn::sub, 127, codes_above_zero)));
  }
  return op.out.add_node(f, results, op.out.graph().output_types(op.node), axis_from_end(op));
}

}  // namespace

std::vector<Row> quantization() {
  using enum OpKind;
  return {{Dequantize, dequantize},
          {DynamicDequantize, dynamic_dequantize},
          {DynamicQuantize, dynamic_quantize},
          {QuantizationParameters, quantization_parameters},
          {Quantize, quantize}};
}

}  // namespace tenon::passes::lowering
