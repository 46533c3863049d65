// Recurrent layers in f32. Each thread keeps the same panels of hidden units through all steps, and
// takes each from its products to its new state while the gates are in the L1 cache.

#include "kernels/simd/recurrent/layers.hpp"

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/recurrent_problem.hpp"
#include "kernels/simd/matrix/right_panels.hpp"
#include "kernels/simd/recurrent/cells.hpp"

namespace tenon::kernels::simd {
namespace {

using Cell = Recurrence::Cell;
using In = RecurrentInput;
using Out = RecurrentOutput;

// The inputs of several steps are multiplied together, up to about this many rows.
constexpr int64_t rows_ahead = 96;

// One of the op's weights, as a matrix for each gate of each layer.
class GateWeights {
 public:
  GateWeights(const Problem& problem, size_t input, const Recurrence& net, const Gemm& gemm)
      : input_(input), depth_(problem.inputs[input].shape[2]) {
    const int64_t row = net.gates() * net.hidden;
    panels_ = packed_panels({{DataType::f32,
                              {net.layers * net.directions(), net.gates(), depth_, net.hidden},
                              {depth_ * row, net.hidden, row, 1}}},
                            gemm, problem.target);
  }

  int64_t depth() const { return depth_; }

  Packing packing() const {
    Packing request = panels_->packings().front();
    request.input = input_;
    request.recipe += ", by gates";
    return request;
  }

  Words panel(const Arguments& arguments, int64_t matrix, int64_t panel) const {
    const std::array<void*, 2> as_second{nullptr, arguments.inputs[input_]};
    return panels_->fetch({as_second, {}, nullptr, 1}, matrix, panel, {0, depth_}, nullptr).words;
  }

 private:
  size_t input_;
  int64_t depth_;
  std::unique_ptr<RightPanels> panels_;
};

class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(const Problem& problem, const Recurrence& net)
      : net_(net),
        gemm_(gemm_for(problem.target.isa, DataType::f32)),
        cells_(cell_functions(problem.target.isa, net.cell)),
        weights_(problem, In::weights, net, gemm_),
        hidden_weights_(problem, In::hidden_weights, net, gemm_),
        panels_(ceil_div(net.hidden, gemm_.panel_width)),
        steps_ahead_(std::clamp<int64_t>(rows_ahead / net.batch, 1, net.steps)),
        gate_stride_(steps_ahead_ * net.batch * gemm_.panel_width),
        state_size_(net.batch * net.hidden),
        shares_work_(worth_threads(static_cast<double>(state_size_ * net.gates() * net.hidden))) {
    traits_.implementation = cat("simd:recurrent:", problem.target.isa);
    traits_.packings = {weights_.packing(), hidden_weights_.packing()};
    gates_ = reserve_scratch(panels_ * net.biases() * gate_stride_ * sizeof(float));
    reset_state_ = reserve_scratch(net.cell == Cell::gru ? state_size_ * sizeof(float) : 0);
    const int64_t inner_layers = net.layers - (adds_stacks() ? 0 : 1);
    sequences_ = reserve_scratch(std::min<int64_t>(inner_layers, 2) * net.steps * state_size_ *
                                 sizeof(float));
  }

  void run(const Arguments& arguments) const override {
    for (int64_t stack = 0; stack < net_.directions(); ++stack) run_stack(arguments, stack);
  }

 private:
  // Sequences have a row for each sample of each step.
  struct Layer {
    const Arguments& arguments;
    int64_t index;
    bool backwards;
    Tile from;
    Tile to;
  };

  struct Step {
    int64_t count;  // Of the steps before it.
    Tile previous;
    Tile next;
  };

  bool adds_stacks() const { return net_.direction == Recurrence::Direction::both_sum; }

  static float* scratch(const Arguments& arguments, size_t offset) {
    return reinterpret_cast<float*>(arguments.scratchpad + offset);
  }

  Tile state_in(void* states, const Layer& layer) const {
    return {static_cast<float*>(states) + (layer.index * state_size_), net_.hidden};
  }

  Tile at_step(const Tile& sequence, int64_t step) const {
    return {sequence.row(step * net_.batch), sequence.row_stride};
  }

  void run_stack(const Arguments& arguments, int64_t stack) const {
    const int64_t size = net_.steps * state_size_;
    const bool is_addend = stack == 1 && adds_stacks();
    auto* const dst = arguments.output<float>(Out::dst);
    const int64_t row =
        net_.direction == Recurrence::Direction::both_concat ? 2 * net_.hidden : net_.hidden;
    Tile from{static_cast<float*>(arguments.inputs[In::src]), net_.width};
    for (int64_t level = 0; level < net_.layers; ++level) {
      const Tile to = level + 1 == net_.layers && !is_addend
                          ? Tile{dst + (stack * net_.hidden), row}
                          : Tile{scratch(arguments, sequences_) + (level % 2 * size), net_.hidden};
      run_layer(
          {arguments, (level * net_.directions()) + stack, net_.runs_backwards(stack), from, to});
      from = to;
    }
    if (is_addend) std::transform(dst, dst + size, from.data, dst, std::plus());
  }

  void run_layer(const Layer& layer) const {
    const Arguments& arguments = layer.arguments;
    if (net_.has_cell_state())
      copy_state(state_in(arguments.inputs[In::cell], layer),
                 state_in(arguments.outputs[Out::cell], layer));
    Tile hidden = state_in(arguments.inputs[In::hidden], layer);
    for (int64_t count = 0; count < net_.steps; ++count) {
      const Tile next = at_step(layer.to, layer.backwards ? net_.steps - 1 - count : count);
      run_step(layer, {count, hidden, next});
      hidden = next;
    }
    copy_state(hidden, state_in(arguments.outputs[Out::hidden], layer));
  }

  void copy_state(const Tile& from, const Tile& to) const {
    for (int64_t row = 0; row < net_.batch; ++row)
      std::copy_n(from.row(row), net_.hidden, to.row(row));
  }

  void run_step(const Layer& layer, const Step& step) const {
    // Such a GRU needs all of its reset gate before the last product.
    const bool resets_first = net_.cell == Cell::gru;
    const Tile reset_state{scratch(layer.arguments, reset_state_), net_.hidden};
    for_each_panel(layer, step, [&](int64_t panel) {
      if (step.count % steps_ahead_ == 0) multiply_inputs(layer, step.count, panel);
      const CellBlock block = block_of(layer, step, resets_first ? reset_state : step.next, panel);
      for (int64_t gate = 0; gate < net_.gates() - (resets_first ? 1 : 0); ++gate)
        multiply_state(layer, step.previous, gate, panel, block);
      (resets_first ? cells_.reset : cells_.advance)(block);
    });
    if (!resets_first) return;
    for_each_panel(layer, step, [&](int64_t panel) {
      const CellBlock block = block_of(layer, step, step.next, panel);
      multiply_state(layer, reset_state, net_.gates() - 1, panel, block);
      cells_.advance(block);
    });
  }

  // Every other step goes through the panels backwards, to start with weights that are still
  // cached.
  void for_each_panel(const Layer& layer, const Step& step, const auto& work) const {
    const int threads = shares_work_ ? layer.arguments.threads : 1;
    parallel_for(threads, threads, [&](int64_t share, int /*thread*/) {
      const int64_t begin = panels_ * share / threads;
      const int64_t end = panels_ * (share + 1) / threads;
      for (int64_t i = begin; i < end; ++i) work(step.count % 2 == 0 ? i : begin + end - 1 - i);
    });
  }

  int64_t columns_of(int64_t panel) const {
    return std::min(gemm_.panel_width, net_.hidden - (panel * gemm_.panel_width));
  }

  Tile gates_of(const Layer& layer, int64_t panel) const {
    return {scratch(layer.arguments, gates_) + (panel * net_.biases() * gate_stride_),
            gemm_.panel_width};
  }

  const float* bias_of(const Layer& layer, int64_t gate, int64_t panel) const {
    return layer.arguments.input<float>(In::bias) +
           (((layer.index * net_.biases()) + gate) * net_.hidden) + (panel * gemm_.panel_width);
  }

  // The steps whose inputs are multiplied together with that of the one after `count` others.
  Range group_of(const Layer& layer, int64_t count) const {
    const int64_t begin = count / steps_ahead_ * steps_ahead_;
    const int64_t end = std::min(begin + steps_ahead_, net_.steps);
    return layer.backwards ? Range{net_.steps - end, net_.steps - begin} : Range{begin, end};
  }

  CellBlock block_of(const Layer& layer, const Step& step, const Tile& next, int64_t panel) const {
    const auto part = [&](const Tile& state) {
      return Tile{state.data + (panel * gemm_.panel_width), state.row_stride};
    };
    const int64_t time = layer.backwards ? net_.steps - 1 - step.count : step.count;
    return {
        at_step(gates_of(layer, panel), time - group_of(layer, step.count).begin),
        gate_stride_,
        part(step.previous),
        part(next),
        net_.has_cell_state() ? part(state_in(layer.arguments.outputs[Out::cell], layer)) : Tile{},
        {net_.batch, columns_of(panel)}};
  }

  void multiply_inputs(const Layer& layer, int64_t count, int64_t panel) const {
    const Range steps = group_of(layer, count);
    for (int64_t gate = 0; gate < net_.gates(); ++gate)
      multiply(layer, at_step(layer.from, steps.begin), steps.size() * net_.batch, weights_, gate,
               panel, gates_of(layer, panel).data + (gate * gate_stride_),
               {.bias = bias_of(layer, gate, panel)});
  }

  void multiply_state(const Layer& layer, const Tile& state, int64_t gate, int64_t panel,
                      const CellBlock& block) const {
    const bool stays_apart = net_.cell == Cell::gru_reset_after && gate + 1 == net_.gates();
    float* sums = block.gates.data + ((stays_apart ? gate + 1 : gate) * gate_stride_);
    multiply(layer, state, net_.batch, hidden_weights_, gate, panel, sums,
             stays_apart ? Affine{.bias = bias_of(layer, gate + 1, panel)}
                         : Affine{.addend = {sums, gemm_.panel_width}});
  }

  void multiply(const Layer& layer, const Tile& left, int64_t rows, const GateWeights& weights,
                int64_t gate, int64_t panel, float* sums, const Affine& affine) const {
    const auto panel_of = [&](int64_t which) {
      return weights.panel(layer.arguments, (layer.index * net_.gates()) + which, panel);
    };
    Upcoming next;
    if (gate + 1 < net_.gates()) {
      const Words words = panel_of(gate + 1);
      next.first = {words.data, static_cast<size_t>(words.stride * weights.depth())};
    }
    gemm_.multiply(
        {.left = {reinterpret_cast<const std::byte*>(left.data), left.row_stride * word_bytes},
         .right = panel_of(gate),
         .depth = weights.depth(),
         .extent = {rows, columns_of(panel)},
         .result = {sums, gemm_.panel_width},
         .affine = affine,
         .next = next});
  }

  Recurrence net_;
  Gemm gemm_;
  CellFunctions cells_;
  GateWeights weights_;
  GateWeights hidden_weights_;
  int64_t panels_;
  int64_t steps_ahead_;
  int64_t gate_stride_;
  int64_t state_size_;
  bool shares_work_;
  // Within the scratchpad.
  size_t gates_;  // [panel, gate, step, sample, unit]
  size_t reset_state_;
  size_t sequences_;
};

}  // namespace

Offer recurrent(const Problem& problem) {
  if (!has_dense_tensors(problem)) return refuse("a tensor is not dense");
  if (problem.inputs[In::src].type != DataType::f32) return refuse("it multiplies only f32");
  return offer<RecurrentKernel>(problem, recurrence_of(problem.as<ir::Recurrent>(), problem));
}

}  // namespace tenon::kernels::simd
