#include "benchmarks/layers.hpp"

namespace tenon::benchmarks {

Tensor Layers::conv(const Tensor& x, int64_t channels, int64_t kernel, int64_t stride,
                    int64_t groups) {
  const Tensor weights = constant(x.type, {channels, channels_of(x) / groups, kernel, kernel});
  const Dims pads(2, kernel / 2);
  return convolution(x, weights, constant(x.type, {channels}),
                     {attr::strides({stride, stride}), attr::pads_begin(pads), attr::pads_end(pads),
                      attr::groups(groups), attr::weights_format("OIX")});
}

Tensor Layers::linear(const Tensor& x, int64_t width) {
  const Tensor weights = constant(x.type, {channels_of(x), width});
  return matmul(x, weights, constant(x.type, {width}));
}

}  // namespace tenon::benchmarks
