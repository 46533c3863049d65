#include "benchmarks/layers.hpp"

#include <cmath>

#include "interface/dims.hpp"

namespace tenon::benchmarks {
namespace {

constexpr float activation_scale = 0.04F;

}  // namespace

Tensor Layers::conv(const Tensor& x, int64_t channels, int64_t kernel, int64_t stride,
                    int64_t groups) {
  const Tensor filter = weights(x.type, {channels, channels_of(x) / groups, kernel, kernel}, 0);
  const Dims pads(2, kernel / 2);
  return convolution(x, filter, constant(x.type, {channels}),
                     {attr::strides({stride, stride}), attr::pads_begin(pads), attr::pads_end(pads),
                      attr::groups(groups), attr::weights_format("OIX")});
}

Tensor Layers::linear(const Tensor& x, int64_t width, bool has_bias) {
  const Tensor matrix = weights(x.type, {channels_of(x), width}, 1);
  return has_bias ? matmul(x, matrix, constant(x.type, {width})) : matmul(x, matrix);
}

Tensor Layers::store(const Tensor& x, int64_t zero_point) {
  return weights_ == Weights::int8 ? quantize(x, DataType::u8, activation_scale, zero_point) : x;
}

Tensor Layers::load(const Tensor& x, int64_t zero_point) {
  return weights_ == Weights::int8 ? dequantize(x, activation_scale, zero_point) : x;
}

Tensor Layers::weights(DataType type, const Dims& shape, int64_t channel_axis) {
  if (weights_ == Weights::plain) return constant(type, shape);
  if (weights_ == Weights::int4) {
    constexpr int64_t group = 128;
    const Dims groups{shape[0] / group, shape[1]};
    return op(
        OpKind::DynamicDequantize,
        {constant(DataType::u4, shape), constant(type, groups), constant(DataType::u8, groups)},
        {attr::qtype("per_group"), attr::group_shape({group, 1})});
  }
  const int64_t channels = shape[channel_axis];
  const int64_t terms = element_count(shape) / channels;
  std::vector<float> scales;
  for (int64_t i = 0; i < channels; ++i)
    scales.push_back((1 + (static_cast<float>(i % 7) / 16)) /
                     (64 * std::sqrt(static_cast<float>(terms))));
  return op(OpKind::Dequantize, {constant(DataType::s8, shape)},
            {attr::qtype("per_channel"), attr::axis(channel_axis), attr::scales(scales),
             attr::zps(Dims(channels, 0))});
}

}  // namespace tenon::benchmarks
