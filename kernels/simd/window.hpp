#pragma once

#include <algorithm>
#include <array>

#include "kernels/problem.hpp"

namespace tenon::kernels::simd {

/// One spatial axis of a sliding window.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t input_stride = 0;  ///< In elements.

  /// The taps [begin, end) that fall inside the image, and the position of tap `begin`.
  struct Taps {
    int64_t begin;
    int64_t end;
    int64_t position;
    int64_t count() const { return end - begin; }
  };

  Taps taps_at(int64_t place) const {
    const int64_t start = (place * stride) - pad_begin;
    const int64_t begin = start >= 0 ? 0 : taps_below(-start);
    return {begin, std::max(begin, taps_below(input - start)), start + (begin * dilation)};
  }

  /// The taps inside the image or its padding.
  int64_t padded_taps_at(int64_t place) const {
    return taps_below(input + pad_begin + pad_end - (place * stride));
  }

 private:
  int64_t taps_below(int64_t distance) const {
    return std::clamp<int64_t>(dilation == 1 ? distance : ceil_div(distance, dilation), 0, kernel);
  }
};

/// Depth, height and width. An image with fewer axes has the first ones at extent 1.
using WindowAxes = std::array<WindowAxis, 3>;

inline WindowAxes window_axes(const ir::Sliding& window, const Dims& kernel, const Layout& input,
                              const Layout& output) {
  WindowAxes axes;
  for (size_t i = 0; i < kernel.size(); ++i) {
    axes.at(axes.size() - kernel.size() + i) = {
        input.shape[i + 1],  output.shape[i + 1],  kernel[i],          window.strides[i],
        window.dilations[i], window.pads_begin[i], window.pads_end[i], input.strides[i + 1]};
  }
  return axes;
}

}  // namespace tenon::kernels::simd
