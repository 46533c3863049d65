#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "interface/dims.hpp"

namespace tenon {

/// What a Recurrent op or its gradient computes, and at which sizes.
struct Recurrence {
  enum class Cell : std::uint8_t { lstm, gru, gru_reset_after, rnn_tanh, rnn_relu };
  enum class Direction : std::uint8_t { forward, reverse, both_concat, both_sum };
  static constexpr std::array<std::string_view, 5> cell_names{"lstm", "gru", "gru_reset_after",
                                                              "rnn_tanh", "rnn_relu"};
  static constexpr std::array<std::string_view, 4> direction_names{"forward", "reverse",
                                                                   "both_concat", "both_sum"};

  /// From the shapes of the first and third inputs, which have ranks 3 and 4.
  Recurrence(std::string_view cell_name, std::string_view direction_name, const Dims& src,
             const Dims& hidden_weights);

  int64_t directions() const { return direction >= Direction::both_concat ? 2 : 1; }
  /// Whether the stack of layers with this index takes the steps from last to first.
  bool runs_backwards(int64_t stack) const { return stack == 1 || direction == Direction::reverse; }
  bool has_cell_state() const { return cell == Cell::lstm; }
  int64_t gates() const;
  int64_t biases() const { return gates() + (cell == Cell::gru_reset_after ? 1 : 0); }

  Dims weights_shape(int64_t rows) const { return {layers, directions(), rows, gates() * hidden}; }
  Dims bias_shape() const { return {layers, directions(), biases() * hidden}; }
  Dims state_shape() const { return {layers, directions(), batch, hidden}; }
  Dims result_shape() const {
    return {steps, batch, direction == Direction::both_concat ? 2 * hidden : hidden};
  }

  Cell cell;
  Direction direction;
  int64_t steps;
  int64_t batch;
  int64_t width;  ///< Of the first layer's input.
  int64_t layers;
  int64_t hidden;
};

/// The inputs of Recurrent, and the outputs of RecurrentBackward.
struct RecurrentInput {
  static constexpr size_t src = 0, weights = 1, hidden_weights = 2, bias = 3, hidden = 4, cell = 5;
};

struct RecurrentOutput {
  static constexpr size_t dst = 0, hidden = 1, cell = 2;
};

/// The inputs of RecurrentBackward, after the three that it shares with Recurrent.
struct RecurrentBackwardInput {
  static constexpr size_t diff_dst = 3, bias = 4, hidden = 5, diff_hidden = 6, cell = 7,
                          diff_cell = 8;
};

}  // namespace tenon
