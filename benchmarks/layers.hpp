#pragma once

#include "tenon/builder.hpp"

namespace tenon::benchmarks {

using std::int64_t;
using Tensor = LogicalTensor;

inline int64_t channels_of(const Tensor& x) { return x.shape->back(); }

/// A builder whose layers declare their own weights.
class Layers : public Builder {
 public:
  /// A square kernel with a bias, padded to keep the image's size at stride 1.
  Tensor conv(const Tensor& x, int64_t channels, int64_t kernel, int64_t stride = 1,
              int64_t groups = 1);
  Tensor linear(const Tensor& x, int64_t width);
  Tensor scalar() { return constant(DataType::f32, {1}); }
  Tensor per_channel(const Tensor& x) { return constant(DataType::f32, {channels_of(x)}); }
};

}  // namespace tenon::benchmarks
