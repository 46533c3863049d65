#include <array>

#include "benchmarks/layers.hpp"
#include "benchmarks/networks.hpp"

namespace tenon::benchmarks {
namespace {

using enum DataType;

Graph classify(Layers& net, const Tensor& x) {
  const Dims& shape = *x.shape;
  const Tensor features = net.avg_pool(x, {shape[1], shape[2]}, {attr::strides({1, 1})});
  constexpr int64_t classes = 1000;
  const Tensor weights = net.constant(f32, {shape[3], classes});
  net.matmul(net.reshape(features, {shape[0], shape[3]}), weights, net.constant(f32, {classes}));
  return net.finish();
}

}  // namespace

Graph resnet(const ResNet& config) {
  Layers net(config.int8 ? Weights::int8 : Weights::plain);
  const auto conv = [&](const Tensor& x, int64_t channels, int64_t kernel, int64_t stride = 1) {
    return net.conv(net.load(x), channels, kernel, stride);
  };
  const auto relu = [&](const Tensor& x) { return net.store(net.relu(x)); };
  Tensor x =
      relu(conv(net.store(net.input(f32, {config.batch, config.side, config.side, 3})), 64, 7, 2));
  x = net.store(
      net.max_pool(net.load(x), {3, 3},
                   {attr::strides({2, 2}), attr::pads_begin({1, 1}), attr::pads_end({1, 1})}));
  int64_t width = 64;
  for (const int blocks : config.blocks) {
    for (int block = 0; block < blocks; ++block) {
      const int64_t stride = width > 64 && block == 0 ? 2 : 1;
      Tensor y = config.bottleneck ? relu(conv(x, width, 1)) : x;
      y = relu(conv(y, width, 3, stride));
      y = config.bottleneck ? conv(y, 4 * width, 1) : conv(y, width, 3);
      x = x.shape == y.shape ? net.load(x)
                             : net.load(net.store(conv(x, channels_of(y), 1, stride), 128), 128);
      x = relu(net.add(y, x));
    }
    width *= 2;
  }
  return classify(net, net.load(x));
}

Graph mobilenet_v2(int64_t batch, int64_t side) {
  struct Stage {
    int64_t expansion, channels, blocks, stride;
  };
  constexpr std::array<Stage, 7> stages{{{1, 16, 1, 1},
                                         {6, 24, 2, 2},
                                         {6, 32, 3, 2},
                                         {6, 64, 4, 2},
                                         {6, 96, 3, 1},
                                         {6, 160, 3, 2},
                                         {6, 320, 1, 1}}};
  Layers net;
  const auto relu6 = [&](const Tensor& x) { return net.clamp(x, 0, 6); };
  Tensor x = relu6(net.conv(net.input(f32, {batch, side, side, 3}), 32, 3, 2));
  for (const Stage& stage : stages) {
    for (int block = 0; block < stage.blocks; ++block) {
      const int64_t wide = channels_of(x) * stage.expansion;
      Tensor y = stage.expansion > 1 ? relu6(net.conv(x, wide, 1)) : x;
      y = relu6(net.conv(y, wide, 3, block == 0 ? stage.stride : 1, wide));
      y = net.conv(y, stage.channels, 1);
      x = block == 0 ? y : net.add(y, x);
    }
  }
  return classify(net, relu6(net.conv(x, 1280, 1)));
}

Graph vae_block(int64_t side, int64_t channels) {
  Layers net;
  const auto layer = [&](const Tensor& x) {
    const Tensor gamma = net.per_channel(x);
    return net.conv(net.swish(net.group_norm(x, 32, gamma, net.per_channel(x))), channels, 3);
  };
  Tensor x = net.input(f32, {1, side, side, channels});
  for (int block = 0; block < 2; ++block) x = net.add(layer(layer(x)), x);
  return net.finish();
}

}  // namespace tenon::benchmarks
