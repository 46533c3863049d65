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

// Cuts an axis short, or extends it with zeros.
ValueId resized(ir::Rewriter& out, ValueId id, int64_t axis, int64_t extent) {
  ir::TensorType type = out[id];
  const int64_t added = extent - std::exchange(type.shape[axis], extent);
  if (added < 0) return out.add(ir::Slice{axis}, {id}, type);
  ir::Pad pad{Dims(type.shape.size()), Dims(type.shape.size())};
  pad.end[axis] = added;
  return out.add(pad, {id}, type);
}

// Changes the number of hidden units in all tensors but the first, which is the sequence.
void resize_units(ir::Rewriter& out, std::vector<ValueId>& tensors, int64_t from, int64_t to) {
  for (ValueId& id : std::span(tensors).subspan(1)) {
    const Dims outer = slice(out[id].shape, 0, -1);
    const int64_t gates = out[id].shape.back() / from;
    id = resized(out, out.reshape(id, joined(outer, {gates, from})), rank_of(outer) + 1, to);
    id = out.reshape(id, joined(outer, {gates * to}));
  }
  ValueId& hidden_weights = tensors[RecurrentInput::hidden_weights];
  hidden_weights = resized(out, hidden_weights, 2, to);
}

// oneDNN's gradient of a plain GRU overruns its scratchpad if the input is wider than the gates.
// Further units with no weights make room: they stay zero, and change no other.
int64_t units_to_run(const Recurrence& net) {
  const bool has_work = net.steps > 0 && net.batch > 0 && net.hidden > 0;
  return net.cell == Recurrence::Cell::gru && has_work
             ? std::max(net.hidden, ceil_div(net.width, net.gates()))
             : net.hidden;
}

Results backward(const Site& op) {
  Recurrence net = recurrence_at(op);
  const size_t states = net.has_cell_state() ? 2 : 1;
  std::vector<ValueId> inputs;
  for (size_t i = 0; i < RecurrentBackwardInput::bias; ++i)
    inputs.push_back(op.out.convert(op[i], f32));
  inputs.push_back(input_or_zeros(op, inputs.size(), {f32, net.bias_shape()}));
  for (size_t i = 0; i < 2 * states; ++i)
    inputs.push_back(input_or_zeros(op, inputs.size(), {f32, net.state_shape()}));

  const int64_t units = std::exchange(net.hidden, units_to_run(net));
  if (net.hidden != units) resize_units(op.out, inputs, units, net.hidden);
  std::vector<ir::TensorType> types{{f32, op.shape(0)},
                                    {f32, net.weights_shape(net.width)},
                                    {f32, net.weights_shape(net.hidden)},
                                    {f32, net.bias_shape()}};
  types.insert(types.end(), states, {f32, net.state_shape()});
  Results results =
      op.out.add_node(ir::RecurrentGradient{{op[attr::mode], op[attr::direction]}}, inputs, types);
  if (net.hidden != units) resize_units(op.out, results, net.hidden, units);
  return those_asked_for(op, results);
}

}  // namespace

std::vector<Row> recurrent() {
  return {{OpKind::Recurrent, forward}, {OpKind::RecurrentBackward, backward}};
}

}  // namespace tenon::passes::lowering
