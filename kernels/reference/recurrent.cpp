#include "kernels/reference/recurrent.hpp"

#include <cmath>

#include "interface/recurrence.hpp"
#include "kernels/reference/loops.hpp"
#include "kernels/reference/tape.hpp"

namespace tenon::reference {
namespace {

using Term = Tape::Term;
using Cell = Recurrence::Cell;
using In = RecurrentInput;

Recurrence recurrence_of(const ir::Recurrent& op, const Arrays& inputs) {
  return {op.cell, op.direction, inputs[In::src].get().shape,
          inputs[In::hidden_weights].get().shape};
}

Array input_or_zeros(const Arrays& inputs, size_t index, const Dims& shape) {
  return index < inputs.size() ? inputs[index].get() : Array(shape);
}

// All steps of all layers, on a tape.
class Unrolled {
 public:
  /// `keep` gives the hidden state that is kept for one that was computed.
  Unrolled(const Recurrence& net, const Arrays& inputs, std::function<double(double)> keep = {})
      : net_(net), keep_(std::move(keep)) {
    for (size_t i = 0; i <= In::cell; ++i)
      inputs_.push_back(tape_.hold(
          input_or_zeros(inputs, i, i == In::bias ? net.bias_shape() : net.state_shape())));
    for (const Dims& shape : {net.result_shape(), net.state_shape(), net.state_shape()})
      outputs_.push_back(tape_.hold(Array(shape)));
    for (int64_t stack = 0; stack < net.directions(); ++stack) run_stack(stack);
  }

  std::vector<Array> results() const {
    std::vector<Array> values;
    for (Term output : outputs_) values.push_back(output->value);
    return values;
  }

  std::vector<Array> gradients(const Array& dst, const Array& hidden, const Array& cell) {
    tape_.unwind({{outputs_[0], dst}, {outputs_[1], hidden}, {outputs_[2], cell}});
    std::vector<Array> values;
    for (Term input : inputs_) values.push_back(input->gradient);
    return values;
  }

 private:
  // One matrix for each gate.
  struct Layer {
    std::vector<Term> weights;
    std::vector<Term> hidden_weights;
    std::vector<Term> biases;
  };

  void run_stack(int64_t stack) {
    std::vector<Term> sequence(net_.steps);
    for (int64_t step = 0; step < net_.steps; ++step)
      sequence[step] = tape_.read(
          inputs_[In::src], {step * net_.batch * net_.width, {net_.batch, net_.width}, net_.width});
    for (int64_t level = 0; level < net_.layers; ++level) {
      const int64_t index = (level * net_.directions()) + stack;
      const Layer layer = layer_at(index);
      const Tape::Region state{
          index * net_.batch * net_.hidden, {net_.batch, net_.hidden}, net_.hidden};
      Term hidden = kept(tape_.read(inputs_[In::hidden], state));
      Term cell = tape_.read(inputs_[In::cell], state);
      for (int64_t i = 0; i < net_.steps; ++i) {
        Term& x = sequence[net_.runs_backwards(stack) ? net_.steps - 1 - i : i];
        x = hidden = kept(next_hidden(layer, x, hidden, cell));
      }
      tape_.add_into(outputs_[RecurrentOutput::hidden], state, hidden);
      tape_.add_into(outputs_[RecurrentOutput::cell], state, cell);
    }
    const int64_t row = net_.result_shape().back();
    for (int64_t step = 0; step < net_.steps; ++step)
      tape_.add_into(outputs_[RecurrentOutput::dst],
                     {(step * net_.batch * row) + (stack * (row - net_.hidden)),
                      {net_.batch, net_.hidden},
                      row},
                     sequence[step]);
  }

  Layer layer_at(int64_t index) {
    const int64_t columns = net_.gates() * net_.hidden;
    Layer layer;
    for (int64_t gate = 0; gate < net_.gates(); ++gate) {
      const auto matrix = [&](size_t input, int64_t rows) {
        return tape_.read(
            inputs_[input],
            {(index * rows * columns) + (gate * net_.hidden), {rows, net_.hidden}, columns});
      };
      layer.weights.push_back(matrix(In::weights, net_.width));
      layer.hidden_weights.push_back(matrix(In::hidden_weights, net_.hidden));
    }
    for (int64_t bias = 0; bias < net_.biases(); ++bias)
      layer.biases.push_back(tape_.read(
          inputs_[In::bias],
          {((index * net_.biases()) + bias) * net_.hidden, {net_.batch, net_.hidden}, 0}));
    return layer;
  }

  Term next_hidden(const Layer& layer, Term x, Term h, Term& c) {
    const auto from_input = [&](size_t i) {
      return tape_.plus(tape_.product(x, layer.weights[i]), layer.biases[i]);
    };
    const auto gate = [&](size_t i, Term state) {
      return tape_.plus(from_input(i), tape_.product(state, layer.hidden_weights[i]));
    };
    if (net_.cell == Cell::rnn_tanh) return tanh(gate(0, h));
    if (net_.cell == Cell::rnn_relu) return relu(gate(0, h));
    if (net_.cell == Cell::lstm) {
      c = tape_.plus(tape_.times(sigmoid(gate(1, h)), c),
                     tape_.times(sigmoid(gate(0, h)), tanh(gate(2, h))));
      return tape_.times(sigmoid(gate(3, h)), tanh(c));
    }
    Term update = sigmoid(gate(0, h));
    Term reset = sigmoid(gate(1, h));
    Term fresh = nullptr;
    if (net_.cell == Cell::gru) {
      fresh = gate(2, tape_.times(reset, h));
    } else {
      Term recalled = tape_.plus(tape_.product(h, layer.hidden_weights[2]), layer.biases[3]);
      fresh = tape_.plus(from_input(2), tape_.times(reset, recalled));
    }
    return tape_.plus(tape_.times(update, h), tape_.times(one_minus(update), tanh(fresh)));
  }

  Term sigmoid(Term term) {
    return tape_.apply(
        term, [](double x) { return 1 / (1 + std::exp(-x)); },
        [](double y) { return y * (1 - y); });
  }
  Term tanh(Term term) {
    return tape_.apply(
        term, [](double x) { return std::tanh(x); }, [](double y) { return 1 - (y * y); });
  }
  Term relu(Term term) {
    return tape_.apply(
        term, [](double x) { return x < 0 ? 0 : x; }, [](double y) { return y > 0 ? 1.0 : 0.0; });
  }
  Term one_minus(Term term) {
    return tape_.apply(term, [](double x) { return 1 - x; }, [](double /*y*/) { return -1.0; });
  }
  Term kept(Term term) {
    return keep_ ? tape_.apply(term, keep_, [](double /*y*/) { return 1.0; }) : term;
  }

  Recurrence net_;
  std::function<double(double)> keep_;
  Tape tape_;
  std::vector<Term> inputs_;
  std::vector<Term> outputs_;
};

std::vector<Array> run_on_codes(const ir::Recurrent& op, Arrays inputs) {
  const auto encode = [&](double x) { return round_to(DataType::u8, (x * op.scale) + op.shift); };
  const auto decode = [&](double code) { return (code - op.shift) / op.scale; };
  const Array scales({std::ssize(op.weight_scales)},
                     {op.weight_scales.begin(), op.weight_scales.end()});
  const std::array real{map(inputs[In::src], decode),
                        map(inputs[In::weights], scales, std::divides()),
                        map(inputs[In::hidden_weights], scales, std::divides())};
  std::ranges::copy(real, inputs.begin());
  std::vector<Array> results = Unrolled(recurrence_of(op, inputs), inputs, [&](double x) {
                                 return decode(encode(x));
                               }).results();
  results[0] = map(std::move(results[0]), encode);
  return results;
}

}  // namespace

std::vector<Array> recurrent(const ir::Recurrent& op, const Arrays& inputs, DataType result) {
  if (result == DataType::u8) return run_on_codes(op, inputs);
  return Unrolled(recurrence_of(op, inputs), inputs).results();
}

std::vector<Array> recurrent_gradients(const ir::Recurrent& op, const Arrays& inputs) {
  using Given = RecurrentBackwardInput;
  const Recurrence net = recurrence_of(op, inputs);
  Arrays forward(inputs.begin(), inputs.begin() + Given::diff_dst);
  for (const size_t input : {Given::bias, Given::hidden, Given::cell})
    if (input < inputs.size()) forward.push_back(inputs[input]);
  return Unrolled(net, forward)
      .gradients(inputs[Given::diff_dst],
                 input_or_zeros(inputs, Given::diff_hidden, net.state_shape()),
                 input_or_zeros(inputs, Given::diff_cell, net.state_shape()));
}

std::vector<Array> spec_recurrent(const SpecCall& call) {
  return recurrent({call[attr::mode], call[attr::direction]}, call.inputs, call.outputs[0].type);
}

std::vector<Array> spec_recurrent_backward(const SpecCall& call) {
  return recurrent_gradients({call[attr::mode], call[attr::direction]}, call.inputs);
}

}  // namespace tenon::reference
