// Recurrent layers and their gradients.

#include <array>

#include "interface/recurrence.hpp"
#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

struct Layers {
  Recurrence net;
  Attributes attributes;
};

Layers layers_over(Draft& d, const Dims& src, std::string_view cell) {
  const std::string_view direction = Recurrence::direction_names.at(d.below(4));
  const bool stacked = src[2] < 20 && d.one_in(3);
  const int64_t hidden = stacked ? src[2] : 1 + d.below(d.pick({8, 8, 35}));
  return {Recurrence(cell, direction, src, {stacked ? 2 : 1, 1, hidden, 0}),
          {attr::mode(std::string(cell)), attr::direction(std::string(direction))}};
}

Dims sequence_shape(Draft& d) {
  return {d.strays(20) ? 0 : 1 + d.below(5), d.strays(20) ? 0 : 1 + d.below(d.pick({8, 8, 34})),
          1 + d.below(d.pick({20, 70}))};
}

Tensor with_layers(Draft& d, const Tensor& x, OpKind kind) {
  const bool fits = rank(x) == 3 && (*x.shape)[0] < 9 && (*x.shape)[1] < 35 && (*x.shape)[2] < 70;
  const Tensor src = fits ? x : d.variable(x.type, sequence_shape(d));
  const auto [net, attributes] = layers_over(d, *src.shape, Recurrence::cell_names.at(d.below(5)));
  const bool backward = kind == RecurrentBackward;
  std::vector inputs{src, d.weights(x.type, net.weights_shape(net.width)),
                     d.weights(x.type, net.weights_shape(net.hidden))};
  if (backward) inputs.push_back(d.fresh(x.type, net.result_shape()));
  const int64_t states = net.has_cell_state() ? 2 : 1;
  if (!d.one_in(4)) {
    inputs.push_back(d.weights(d.one_in(2) ? f32 : x.type, net.bias_shape()));
    for (int64_t count = d.below(1 + (backward ? 2 * states : states)); count > 0; --count)
      inputs.push_back(d.fresh(x.type, net.state_shape()));
  }
  return d.results(1 + d.below(states + (backward ? 4 : 1)), kind, inputs, attributes)[0];
}

Tensor forward(Draft& d, const Tensor& x) { return with_layers(d, x, Recurrent); }
Tensor backward(Draft& d, const Tensor& x) { return with_layers(d, x, RecurrentBackward); }

Tensor on_codes(Draft& d, const Tensor& /*x*/) {
  const Tensor codes = d.variable(u8, sequence_shape(d));
  const auto [net, attributes] = layers_over(d, *codes.shape, d.strays(5) ? "gru" : "lstm");
  const auto weights = [&](int64_t rows) {
    return d.dequantize(d.weights(s8, net.weights_shape(rows)), d.strays(8) ? 0.003F : 0.002F);
  };
  const Tensor y =
      d.op(Recurrent, {d.dequantize(codes, 0.01F, 128), weights(net.width), weights(net.hidden)},
           attributes);
  return d.quantize(y, u8, 0.01F, d.strays(6) ? 120 : 128);
}

}  // namespace

std::span<const Move> recurrent_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {forward, Recurrent, 2},
      {backward, Recurrent, 1},
      {on_codes, Quantize, 1},
  });
  return moves;
}

}  // namespace tenon::test::generator
