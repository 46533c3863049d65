#pragma once

#include "tenon/builder.hpp"

namespace tenon::benchmarks {

using std::int64_t;
using Tensor = LogicalTensor;

inline int64_t channels_of(const Tensor& x) { return x.shape->back(); }

/// How a layer keeps its weights.
enum class Weights : std::uint8_t { plain, int8, int4 };

/// A builder whose layers declare their own weights.
class Layers : public Builder {
 public:
  explicit Layers(Weights weights = Weights::plain) : weights_(weights) {}

  /// A square kernel with a bias, padded to keep the image's size at stride 1.
  Tensor conv(const Tensor& x, int64_t channels, int64_t kernel, int64_t stride = 1,
              int64_t groups = 1);
  Tensor linear(const Tensor& x, int64_t width, bool has_bias = true);
  /// With 8-bit weights, activations are stored as 8 bits too. Otherwise these change nothing.
  Tensor store(const Tensor& x, int64_t zero_point = 0);
  Tensor load(const Tensor& x, int64_t zero_point = 0);
  Tensor scalar() { return constant(DataType::f32, {1}); }
  Tensor per_channel(const Tensor& x) { return constant(DataType::f32, {channels_of(x)}); }

 private:
  Tensor weights(DataType type, const Dims& shape, int64_t channel_axis);

  Weights weights_;
};

}  // namespace tenon::benchmarks
