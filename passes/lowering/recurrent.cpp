// The internal ops have every port that their cell has. Biases, cell states and gradients are f32.

#include "interface/recurrence.hpp"
#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using enum DataType;

Recurrence recurrence_at(const Site& op) {
  return {op[attr::mode], op[attr::direction], op.shape(0), op.shape(2)};
}

ValueId input_or_zeros(const Site& op, size_t input, const ir::TensorType& type) {
  if (op.has_input(input)) return op.out.convert(op[input], type.type);
  return op.out.add(ir::copy_op(), {op.out.add(ir::Literal{{0}}, {}, {f32, {}})}, type);
}

Results those_asked_for(const Site& op, Results all) {
  all.resize(op.node.outputs.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = op.out.convert(all[i], op.result(i).type);
  return all;
}

Results forward(const Site& op) {
  const Recurrence net = recurrence_at(op);
  std::vector<ir::TensorType> results{op.result(), {op.result().type, net.state_shape()}};
  std::vector inputs{op[0], op[1], op[2],
                     input_or_zeros(op, RecurrentInput::bias, {f32, net.bias_shape()}),
                     input_or_zeros(op, RecurrentInput::hidden, results.back())};
  if (net.has_cell_state()) {
    results.push_back({f32, net.state_shape()});
    inputs.push_back(input_or_zeros(op, RecurrentInput::cell, results.back()));
  }
  return those_asked_for(
      op, op.out.add_node(ir::Recurrent{op[attr::mode], op[attr::direction]}, inputs, results));
}

Results backward(const Site& op) {
  const Recurrence net = recurrence_at(op);
  const size_t states = net.has_cell_state() ? 2 : 1;
  std::vector<ir::TensorType> results{
      {f32, op.shape(0)}, {f32, op.shape(1)}, {f32, op.shape(2)}, {f32, net.bias_shape()}};
  std::vector<ValueId> inputs;
  for (size_t i = 0; i < RecurrentBackwardInput::bias; ++i)
    inputs.push_back(op.out.convert(op[i], f32));
  inputs.push_back(input_or_zeros(op, inputs.size(), results.back()));
  results.insert(results.end(), states, {f32, net.state_shape()});
  for (size_t i = 0; i < 2 * states; ++i)
    inputs.push_back(input_or_zeros(op, inputs.size(), results.back()));
  return those_asked_for(
      op, op.out.add_node(ir::RecurrentGradient{{op[attr::mode], op[attr::direction]}}, inputs,
                          results));
}

}  // namespace

std::vector<Row> recurrent() {
  return {{OpKind::Recurrent, forward}, {OpKind::RecurrentBackward, backward}};
}

}  // namespace tenon::passes::lowering
