#pragma once

#include <cstdint>

#include "tenon/logical_tensor.hpp"

/// For frameworks that describe quantised tensors by the least and the largest real value.
namespace tenon {

struct RealRange {
  float min;
  float max;
};

/// A code stands for `(code - zero_point) * scale`.
struct Quantization {
  float scale;
  std::int64_t zero_point = 0;
};

/// The finest quantisation to `type` that covers the range and holds 0 exactly. If it is
/// `symmetric`, its zero point is 0.
TENON_API Quantization quantization_for(RealRange range, DataType type, bool symmetric = true);
/// The real values that the ends of s32 stand for, in sums of products of codes with these scales.
TENON_API RealRange accumulator_range(float source_scale, float weights_scale);

}  // namespace tenon
