#include "interface/recurrence.hpp"
#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Recurrence checked_recurrence(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], 3, 3);
  expect_rank("hidden_weights", inputs[2], 4, 4);
  const Recurrence net(attributes[attr::mode], attributes[attr::direction], inputs[0], inputs[2]);
  if (net.layers == 0) fail(Status::invalid_shape, "expected at least one layer, found none");
  if (net.layers > 1 && net.width != net.hidden)
    fail(Status::invalid_shape, "expected src to be as wide as the hidden state (", net.hidden,
         ") in an op of several layers, found ", net.width, "; give the first layer its own op");
  expect_shape("hidden_weights", inputs[2], net.weights_shape(net.hidden));
  expect_shape("weights", inputs[1], net.weights_shape(net.width));
  return net;
}

void expect_optional(OpKind kind, const Shapes& inputs, size_t bias, const Recurrence& net) {
  for (size_t i = bias; i < inputs.size(); ++i)
    expect_shape(schema_of(kind).inputs[i].name, inputs[i],
                 i == bias ? net.bias_shape() : net.state_shape());
}

Shapes infer_recurrent(const Attributes& attributes, const Shapes& inputs) {
  const Recurrence net = checked_recurrence(attributes, inputs);
  expect_optional(Recurrent, inputs, RecurrentInput::bias, net);
  return {net.result_shape(), net.state_shape(), net.state_shape()};
}

Shapes infer_gradients(const Attributes& attributes, const Shapes& inputs) {
  const Recurrence net = checked_recurrence(attributes, inputs);
  expect_shape("diff_dst", inputs[RecurrentBackwardInput::diff_dst], net.result_shape());
  expect_optional(RecurrentBackward, inputs, RecurrentBackwardInput::bias, net);
  return {inputs[0], inputs[1], inputs[2], net.bias_shape(), net.state_shape(), net.state_shape()};
}

template <size_t cell_input, size_t cell_output>
void check_cell_state(const Op& op) {
  if (op.attributes[attr::mode] != "lstm" &&
      (op.inputs.size() > cell_input || op.outputs.size() > cell_output))
    fail(Status::invalid_op, "only an lstm has a cell state, but the mode is ",
         op.attributes[attr::mode]);
}

}  // namespace

std::vector<Schema> recurrent() {
  const std::vector<AttributeSchema> attributes{
      choice(attr::mode, {std::from_range, Recurrence::cell_names}),
      choice(attr::direction, {std::from_range, Recurrence::direction_names})};
  const auto state = [](std::string_view name) { return optional(port(name)); };
  return {
      {Recurrent,
       "Layers of recurrent cells over `src` [steps, batch, width]. `weights` are [layers, "
       "directions, width, gates * H], `hidden_weights` the same with H rows, `bias` [layers, "
       "directions, gates * H], and states [layers, directions, batch, H]; what is left out is "
       "zero. A gate is `x W + h U + b`. `rnn_tanh` and `rnn_relu` have one. `lstm` has i, f, g, "
       "o: `c = sigmoid(f) c + sigmoid(i) tanh(g)` and `h = sigmoid(o) tanh(c)`. `gru` has z, r, "
       "n: `h = sigmoid(z) h + (1 - sigmoid(z)) tanh(n)`, where n takes `sigmoid(r) h` for h. In "
       "`gru_reset_after`, n is `x W + b + sigmoid(r) (h U + b')`, with b' as a fourth bias. Each "
       "direction has its own stack of layers, and only the top ones are joined in `dst`. Several "
       "layers need a width of H",
       {port("src"), port("weights"), port("hidden_weights"), optional(parameter("bias")),
        state("hidden"), state("cell")},
       {port("dst"), state("final_hidden"), state("final_cell")},
       attributes,
       infer_recurrent,
       check_cell_state<RecurrentInput::cell, RecurrentOutput::cell>},
      {RecurrentBackward,
       "The gradients of Recurrent's inputs, from those inputs and the gradients of its results. "
       "What is left out is zero",
       {port("src"), port("weights"), port("hidden_weights"), port("diff_dst"),
        optional(parameter("bias")), state("hidden"), state("diff_final_hidden"), state("cell"),
        state("diff_final_cell")},
       {port("diff_src"), optional(port("diff_weights")), optional(port("diff_hidden_weights")),
        optional(parameter("diff_bias")), state("diff_hidden"), state("diff_cell")},
       attributes,
       infer_gradients,
       check_cell_state<RecurrentBackwardInput::cell, RecurrentInput::cell>},
  };
}

}  // namespace tenon::schema
