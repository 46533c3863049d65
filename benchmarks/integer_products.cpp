#include "benchmarks/integer_products.hpp"

#include "benchmarks/layers.hpp"

namespace tenon::benchmarks {
namespace {

using enum DataType;

constexpr int64_t rows = 128;
constexpr int64_t depth = 768;
constexpr int64_t columns = 3072;

// The scale at which the codes reach about 1.
constexpr float unit_of(DataType type) { return type == s16 ? 0x1p-15F : 0x1p-7F; }

Tensor activations(Builder& b, DataType type, const Dims& shape) {
  return b.dequantize(b.input(type, shape), unit_of(type), type == s8 ? 3 : 0);
}
Tensor weights(Builder& b, DataType type, const Dims& shape) {
  return b.dequantize(b.constant(type, shape), unit_of(type) / 32);
}

Graph float_matmul() {
  Builder b;
  b.output(b.matmul(b.input(f32, {rows, depth}), b.constant(f32, {depth, columns})));
  return b.finish();
}

template <DataType type>
Graph integer_matmul() {
  Builder b;
  const Tensor x = activations(b, type, {rows, depth});
  b.output(b.quantize(b.matmul(x, weights(b, type, {depth, columns})), type, unit_of(type)));
  return b.finish();
}

template <bool symmetric>
Graph hybrid_matmul() {
  Builder b;
  const Tensor x = b.input(f32, {rows, depth});
  b.output(b.hybrid_matmul(x, weights(b, s8, {depth, columns}), symmetric));
  return b.finish();
}

template <OpKind kind>
Graph s16_convolution() {
  Builder b;
  const Dims image{1, 28, 28, 128};
  const Tensor x = activations(b, s16, image);
  Attributes window{attr::strides({1, 1}), attr::dilations({1, 1}), attr::pads_begin({1, 1}),
                    attr::pads_end({1, 1})};
  if (kind == OpKind::ConvolutionBackwardData) window.set(attr::dst_shape(image));
  b.output(b.quantize(b.op(kind, {x, weights(b, s16, {3, 3, 128, 128})}, window), s16, 0x1p-14F));
  return b.finish();
}

Graph s16_pool() {
  Builder b;
  b.output(b.quantize(b.max_pool(activations(b, s16, {1, 112, 112, 64}), {2, 2}), s16, 0x1p-15F));
  return b.finish();
}

}  // namespace

std::vector<Workload> integer_products() {
  return {{"matmul_f32", float_matmul},
          {"matmul_s8", integer_matmul<s8>},
          {"matmul_s16", integer_matmul<s16>},
          {"matmul_hybrid", hybrid_matmul<true>},
          {"matmul_hybrid_asymmetric", hybrid_matmul<false>},
          {"convolution_s16", s16_convolution<OpKind::Convolution>},
          {"convolution_backward_s16", s16_convolution<OpKind::ConvolutionBackwardData>},
          {"max_pool_s16", s16_pool}};
}

}  // namespace tenon::benchmarks
