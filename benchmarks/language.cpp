#include <optional>

#include "benchmarks/layers.hpp"
#include "benchmarks/networks.hpp"

namespace tenon::benchmarks {
namespace {

using enum DataType;
using enum OpKind;

// With no mask to add, the attention is causal.
Tensor attend(Layers& net, const Tensor& q, const Tensor& k, const Tensor& v,
              const std::optional<Tensor>& mask) {
  Tensor scores = net.op(MatMul, {q, k}, {attr::transpose_b(true)}, f32);
  scores = net.divide(scores, net.scalar());
  if (mask) {
    scores = net.add(scores, *mask);
  } else {
    const Tensor row = net.op(GenIndex, {scores}, {attr::axis(-2)});
    const Tensor seen = net.op(GreaterEqual, {row, net.op(GenIndex, {scores}, {attr::axis(-1)})});
    scores = net.select(seen, scores, net.scalar());
  }
  return net.matmul(net.op(SoftMax, {scores}, {attr::axis(-1)}, q.type), v);
}

Tensor add_and_norm(Layers& net, const Tensor& y, const Tensor& x) {
  const Tensor sum = net.add(y, x);
  const Tensor gamma = net.per_channel(x);
  return net.layer_norm(sum, gamma, net.per_channel(x));
}

}  // namespace

Graph bert(const Encoder& config) {
  const auto [layers, batch, sequence, width, heads, type, int8] = config;
  Layers net(int8 ? Weights::int8 : Weights::plain);
  const auto store = [&](const Tensor& x) { return net.store(x, 128); };
  const auto linear = [&](const Tensor& stored, int64_t size) {
    return net.linear(net.load(stored, 128), size);
  };
  Tensor x = net.input(type, {batch, sequence, width});
  const Tensor mask = net.input(f32, {batch, 1, 1, sequence});
  const auto project = [&](const Tensor& stored) {
    return net.transpose(
        net.reshape(linear(stored, width), {batch, sequence, heads, width / heads}), {0, 2, 1, 3});
  };
  for (int layer = 0; layer < layers; ++layer) {
    const Tensor stored = store(x);
    const Tensor q = project(stored);
    const Tensor k = project(stored);
    const Tensor v = project(stored);
    const Tensor context =
        net.reshape(net.transpose(attend(net, q, k, v, mask), {0, 2, 1, 3}), *x.shape);
    x = add_and_norm(net, linear(store(context), width), x);
    x = add_and_norm(net, linear(store(net.gelu(linear(store(x), 4 * width))), width), x);
  }
  return net.finish();
}

Graph gated_mlp_int4(int64_t tokens, int layers, int64_t width, int64_t hidden) {
  Layers net(Weights::int4);
  Tensor x = net.input(f32, {tokens, width});
  for (int layer = 0; layer < layers; ++layer) {
    const Tensor y = net.op(RMSNorm, {x, net.per_channel(x)});
    const Tensor gate = net.linear(y, hidden, false);
    const Tensor up = net.linear(y, hidden, false);
    x = net.add(net.linear(net.multiply(net.swish(gate), up), width, false), x);
  }
  Graph graph = net.finish();
  graph.fpmath_applies_to_int = true;
  return graph;
}

Graph attention(const Attention& config) {
  Layers net;
  const auto input = [&](DataType type, int64_t heads, int64_t group, int64_t rows,
                         int64_t columns) {
    return net.input(type, config.group > 1 ? Dims{1, heads, group, rows, columns}
                                            : Dims{1, heads, rows, columns});
  };
  const Tensor q = input(config.type, config.key_heads, config.group, config.queries, config.depth);
  const Tensor k = input(config.type, config.key_heads, 1, config.keys, config.depth);
  const Tensor v = input(config.type, config.key_heads, 1, config.keys, config.depth);
  attend(net, q, k, v,
         config.causal ? std::nullopt : std::optional(input(f32, 1, 1, 1, config.keys)));
  return net.finish();
}

Graph spelled_out_norm_gelu(int64_t rows, int64_t width) {
  Layers net;
  const auto with_scalar = [&](OpKind kind, const Tensor& x) {
    return net.op(kind, {x, net.scalar()});
  };
  const auto with_vector = [&](OpKind kind, const Tensor& x) {
    return net.op(kind, {x, net.per_channel(x)});
  };
  const auto mean = [&](const Tensor& x) {
    return net.op(ReduceMean, {x}, {attr::axes({-1}), attr::keep_dims(true)});
  };
  Tensor x = net.op(Add, {net.input(f32, {rows, width}), net.input(f32, {rows, width})});
  x = net.subtract(x, mean(x));
  x = net.divide(x, net.op(Sqrt, {with_scalar(Add, mean(net.op(Square, {x})))}));
  x = with_vector(Add, with_vector(Multiply, x));
  const Tensor cube = with_scalar(Multiply, net.multiply(net.op(Square, {x}), x));
  const Tensor gate = with_scalar(Add, net.tanh(with_scalar(Multiply, net.add(x, cube))));
  net.multiply(with_scalar(Multiply, x), gate);
  return net.finish();
}

Graph mlp(int64_t batch, const Dims& widths) {
  Layers net;
  Tensor x = net.input(f32, {batch, widths.front()});
  for (size_t i = 1; i + 1 < widths.size(); ++i) x = net.relu(net.linear(x, widths[i]));
  net.sigmoid(net.linear(x, widths.back()));
  return net.finish();
}

}  // namespace tenon::benchmarks
