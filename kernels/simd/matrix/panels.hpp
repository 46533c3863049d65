#pragma once

#include "kernels/simd/matrix/gemm.hpp"

// The right side of a product, laid out for the micro-kernel.
namespace tenon::kernels::simd {

/// Elements of 1, 2 or 4 bytes. Strides are in elements.
struct MatrixView {
  const std::byte* data;
  int64_t element_bytes;
  int64_t depth_stride;
  int64_t column_stride;
  bool prefetched = false;  ///< Or else the packer asks memory for what lies ahead.
};

/// Writes `depth` by `columns` elements as rows of words, `width` words apart, with zeros after the
/// last column and the last element. `width` is a multiple of the lanes.
using PanelPacker = void (*)(const MatrixView& from, int64_t depth, int64_t columns, std::byte* to,
                             int64_t width);

PanelPacker panel_packer(Isa isa);

}  // namespace tenon::kernels::simd
