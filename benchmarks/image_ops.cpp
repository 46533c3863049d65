#include "benchmarks/image_ops.hpp"

#include "benchmarks/layers.hpp"

namespace tenon::benchmarks {
namespace {

using enum DataType;
using enum OpKind;

template <auto describe>
Graph built() {
  Builder b;
  describe(b);
  return b.finish();
}

Attributes padded() { return {attr::pads_begin({1, 1}), attr::pads_end({1, 1})}; }

template <bool bilinear>
void roi_pool(Builder& b) {
  b.op(ROIPool, {b.input(f32, {1, 38, 50, 512}), b.input(f32, {128, 5})},
       {attr::sizes({7, 7}), attr::scale(bilinear ? 1 : 0.0625F),
        attr::mode(bilinear ? "bilinear" : "max")});
}

void binarize(Builder& b) {
  b.op(Binarize, {b.input(f32, {1, 56, 56, 256}), b.constant(f32, {256})});
}

template <DataType type>
void convolution(Builder& b) {
  b.relu(b.op(
      type == u1 ? BinaryConvolution : Convolution,
      {b.input(type, {1, 28, 28, 256}), b.constant(type, {3, 3, 256, 256}), b.constant(f32, {256})},
      padded().set(attr::strides({1, 1})).set(attr::dilations({1, 1}))));
}

template <OpKind kind, bool across, bool planar = false>
void lrn(Builder& b) {
  const Dims shape = planar ? Dims{4, 96, 55, 55} : Dims{4, 55, 55, 96};
  std::vector inputs{b.input(f32, shape)};
  if (kind == LRNBackward) inputs.push_back(b.input(f32, shape));
  b.op(kind, inputs,
       {attr::size(5), attr::alpha(0.5F), attr::data_format(planar ? "NCX" : "NXC"),
        attr::mode(across ? "across_channels" : "within_channel")});
}

template <DataType type>
void inner_product(Builder& b) {
  const auto real = [&](const Tensor& x) { return type == f32 ? x : b.dequantize(x, 0.02F); };
  const Tensor x = real(b.input(type, {32, 6, 6, 256}));
  b.inner_product(x, real(b.constant(type, {1024, 6, 6, 256})), b.constant(f32, {1024}));
}

void sum(Builder& b) {
  const Dims shape{1, 56, 56, 256};
  b.sum({b.input(f32, shape), b.input(f32, shape), b.input(f32, shape)}, {0.5F, 2, -1});
}

void scale_shift(Builder& b) {
  const std::array tensors{b.input(f32, {1, 56, 56, 256}), b.constant(f32, {256}),
                           b.constant(f32, {256})};
  b.scale_shift(tensors[0], tensors[1], tensors[2]);
}

void channel_shuffle(Builder& b) { b.channel_shuffle(b.input(f32, {4, 28, 28, 240}), 3); }

template <DataType type>
void integer_activation(Builder& b) {
  b.op(LeakyReLU, {b.input(type, {1, 56, 56, 256})}, {attr::alpha(0.1F)});
}

template <DataType type>
void integer_pool(Builder& b) {
  b.avg_pool(b.input(type, {1, 56, 56, 256}), {3, 3}, padded().set(attr::strides({2, 2})));
}

}  // namespace

std::vector<Workload> image_ops() {
  return {
      {"roi_pool_max", built<roi_pool<false>>},
      {"roi_pool_bilinear", built<roi_pool<true>>},
      {"binarize", built<binarize>},
      {"binary_convolution", built<convolution<u1>>},
      {"binary_convolution_peer", built<convolution<f32>>},
      {"lrn", built<lrn<LRN, true>>},
      {"lrn_planar", built<lrn<LRN, true, true>>},
      {"lrn_within", built<lrn<LRN, false>>},
      {"lrn_backward", built<lrn<LRNBackward, true>>},
      {"lrn_within_backward", built<lrn<LRNBackward, false>>},
      {"inner_product", built<inner_product<f32>>},
      {"inner_product_int8", built<inner_product<s8>>},
      {"scaled_sum", built<sum>},
      {"scale_shift", built<scale_shift>},
      {"channel_shuffle", built<channel_shuffle>},
      {"leaky_relu_s8", built<integer_activation<s8>>},
      {"leaky_relu_s32", built<integer_activation<s32>>},
      {"avg_pool_u8", built<integer_pool<u8>>},
      {"avg_pool_s32", built<integer_pool<s32>>},
  };
}

}  // namespace tenon::benchmarks
