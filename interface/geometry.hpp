#pragma once

#include "interface/dims.hpp"
#include "tenon/attributes.hpp"

// What the attributes of spec ops say about axes and windows.
namespace tenon {

/// The order that shows a tensor in the op's `data_format` as [batch, space..., channels].
Dims channels_last_order(const Attributes& attributes, int64_t rank);
/// The order that shows weights in the op's `weights_format` as XIO, or as XOI if it is transposed.
Dims kernel_first_order(const Attributes& attributes, int64_t rank);
/// The shape that lays a vector of `channels` along the channel axis of a tensor of `rank`.
Dims channel_shape(const Attributes& attributes, int64_t rank, int64_t channels);
/// The shape in which PReLU's slope broadcasts to a source of `rank`.
Dims slope_shape(const Attributes& attributes, const Dims& slope, int64_t rank);

/// A window sliding over the spatial axes, with automatic padding and rounding worked out.
struct Window {
  Dims kernel;
  Dims strides;
  Dims dilations;  ///< 1 means dense.
  Dims pads_begin;
  Dims pads_end;
  Dims output;  ///< The number of positions. With ceil rounding the last may overhang `pads_end`.

  int64_t reach(size_t axis) const { return ((kernel[axis] - 1) * dilations[axis]) + 1; }
};

Window window_of(const Attributes& attributes, const Dims& space, const Dims& kernel);
/// The window of a ConvTranspose of `space`. It slides over the result, whose extents are `output`.
Window transposed_window_of(const Attributes& attributes, const Dims& space, const Dims& kernel);

/// StaticTranspose's `order`, checked and with no negative entries.
Dims transpose_order(const Attributes& attributes, int64_t rank);
/// A reduction's `axes`, checked, positive and ascending.
Dims reduced_axes(const Attributes& attributes, int64_t rank);
/// How many scales the `qtype` of an op asks for on each axis of its source.
Dims quantization_shape(const Attributes& attributes, const Dims& source);

/// The positions that a Slice takes from a tensor.
struct Cut {
  int64_t axis;
  int64_t start;
  int64_t count;
};
Cut cut_of(const Attributes& attributes, const Dims& shape);

/// The shape of a Gather's result, from those of its source and its indices.
Dims gathered_shape(const std::vector<Dims>& inputs, int64_t axis);
[[noreturn]] void refuse_index(int64_t index, int64_t extent);
inline int64_t checked_index(int64_t index, int64_t extent, bool from_end) {
  if (index >= extent || index < (from_end ? -extent : 0)) refuse_index(index, extent);
  return index < 0 ? index + extent : index;
}

}  // namespace tenon
