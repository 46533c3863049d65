#include "benchmarks/convolutions.hpp"

#include "benchmarks/layers.hpp"

namespace tenon::benchmarks {
namespace {

using namespace types;

const Attribute same = attr::auto_pad("SAME_UPPER");

Graph pad() {
  Builder b;
  b.pad(b.input(f32, {1, 112, 112, 64}), {0, 1, 1, 0}, {0, 1, 1, 0}, -1);
  return b.finish();
}

Graph padded_convolution() {
  Builder b;
  const Tensor image = b.pad(b.input(f32, {1, 224, 224, 3}), {0, 3, 3, 0}, {0, 3, 3, 0});
  b.relu(b.convolution(image, b.constant(f32, {7, 7, 3, 64}), b.constant(f32, {64}),
                       {attr::strides({2, 2})}));
  return b.finish();
}

Graph volume_convolution() {
  Builder b;
  b.relu(b.convolution(b.input(f32, {1, 8, 28, 28, 32}), b.constant(f32, {3, 3, 3, 32, 32}),
                       b.constant(f32, {32}), {same}));
  return b.finish();
}

Graph depthwise_multiplier() {
  Builder b;
  b.clamp(b.depthwise_convolution(b.input(f32, {1, 56, 56, 64}), b.constant(f32, {3, 3, 64, 2}),
                                  b.constant(f32, {128}), {same}),
          0, 6);
  return b.finish();
}

Graph quantized_depthwise() {
  Layers b(Weights::int8);
  b.store(b.relu(b.conv(b.load(b.input(u8, {1, 56, 56, 128}), 128), 128, 3, 1, 128)));
  return b.finish();
}

Graph quantized_residual() {
  Layers b(Weights::int8);
  const Tensor sums = b.conv(b.load(b.input(u8, {1, 56, 56, 64})), 256, 1);
  b.store(b.relu(b.add(sums, b.load(b.input(s8, {1, 56, 56, 256})))));
  return b.finish();
}

Graph raw_convolution() {
  Builder b;
  b.convolution(b.input(u8, {1, 28, 28, 128}), b.constant(s8, {3, 3, 128, 128}),
                b.constant(s32, {128}), {same});
  return b.finish();
}

}  // namespace

std::vector<Workload> convolutions() {
  return {
      {"pad", pad},
      {"padded_conv", padded_convolution},
      {"conv3d", volume_convolution},
      {"depthwise_multiplier", depthwise_multiplier},
      {"depthwise_int8", quantized_depthwise},
      {"conv_sum_int8", quantized_residual},
      {"conv_s32", raw_convolution},
  };
}

}  // namespace tenon::benchmarks
