#include "benchmarks/recurrent.hpp"

#include "interface/recurrence.hpp"
#include "tenon/builder.hpp"

namespace tenon::benchmarks {
namespace {

using enum DataType;
constexpr int64_t steps = 50;

Recurrence one_layer(const std::string& mode, int64_t batch, int64_t hidden) {
  return {mode, "forward", {steps, batch, hidden}, {1, 1, hidden, 0}};
}

Graph inference(const std::string& mode, int64_t batch, int64_t hidden) {
  const Recurrence net = one_layer(mode, batch, hidden);
  Builder b;
  b.output(b.op(OpKind::Recurrent,
                {b.input(f32, net.result_shape()), b.constant(f32, net.weights_shape(hidden)),
                 b.constant(f32, net.weights_shape(hidden)), b.constant(f32, net.bias_shape())},
                {attr::mode(mode)}));
  return b.finish();
}

Graph quantized_lstm(int64_t batch, int64_t hidden) {
  const Recurrence net = one_layer("lstm", batch, hidden);
  constexpr float scale = 1.0F / 127;
  Builder b;
  const auto weights = [&] {
    return b.dequantize(b.constant(s8, net.weights_shape(hidden)), 1e-3F);
  };
  const auto y = b.op(OpKind::Recurrent, {b.dequantize(b.input(u8, net.result_shape()), scale, 128),
                                          weights(), weights(), b.constant(f32, net.bias_shape())});
  b.output(b.quantize(y, u8, scale, 128));
  return b.finish();
}

Graph lstm_gradients(int64_t batch, int64_t hidden) {
  const Recurrence net = one_layer("lstm", batch, hidden);
  Builder b;
  for (const auto& gradient :
       b.results(4, OpKind::RecurrentBackward,
                 {b.input(f32, net.result_shape()), b.input(f32, net.weights_shape(hidden)),
                  b.input(f32, net.weights_shape(hidden)), b.input(f32, net.result_shape()),
                  b.input(f32, net.bias_shape())}))
    b.output(gradient);
  return b.finish();
}

}  // namespace

std::vector<Workload> recurrent_layers() {
  return {{"lstm_f32_1x128", [] { return inference("lstm", 1, 128); }},
          {"lstm_f32_1x256", [] { return inference("lstm", 1, 256); }},
          {"lstm_f32_1x512", [] { return inference("lstm", 1, 512); }},
          {"lstm_f32_32x128", [] { return inference("lstm", 32, 128); }},
          {"lstm_f32_32x256", [] { return inference("lstm", 32, 256); }},
          {"lstm_f32_32x512", [] { return inference("lstm", 32, 512); }},
          {"gru_f32_32x256", [] { return inference("gru_reset_after", 32, 256); }},
          {"rnn_f32_32x256", [] { return inference("rnn_tanh", 32, 256); }},
          {"lstm_int8_32x256", [] { return quantized_lstm(32, 256); }},
          {"lstm_backward_f32_32x256", [] { return lstm_gradients(32, 256); }}};
}

}  // namespace tenon::benchmarks
