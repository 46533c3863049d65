#include "interface/dims.hpp"
#include "interface/text.hpp"
#include "tenon/builder.hpp"

namespace tenon {

Builder::Tensor Builder::pad(const Tensor& x, const Dims& begin, const Dims& end, float value) {
  return op(OpKind::Pad, {x}, {attr::pads_begin(begin), attr::pads_end(end), attr::value(value)});
}

Builder::Tensor Builder::depthwise_convolution(const Tensor& x, const Tensor& weights,
                                               const std::optional<Tensor>& bias,
                                               const Attributes& attributes) {
  if (!weights.has_full_shape() || weights.shape->size() < 3)
    fail(Status::invalid_shape,
         "expected depthwise weights [kernel..., channels, multiplier], found ",
         to_string(weights));
  for (const std::string_view name : {attr::groups.name, attr::weights_format.name})
    if (attributes.find(name) != nullptr)
      fail(Status::invalid_argument, "a depthwise convolution takes no ", name,
           ", as its weights settle that");
  const Dims& shape = *weights.shape;
  const int64_t channels = shape.end()[-2];
  const Dims grouped = joined(slice(shape, 0, -2), {1, channels * shape.back()});
  return convolution(x, reshape(weights, grouped), bias,
                     Attributes(attributes).set(attr::groups(channels)));
}

}  // namespace tenon
