#pragma once

#include <cstddef>

#include "kernels/simd/tiles.hpp"

namespace tenon::kernels::simd {

/// A few rows of f32 times a matrix of floats that is read where it lies.
struct UnpackedProduct {
  Tile left;
  const std::byte* right;
  int64_t stride;  ///< In elements, along the axis of `right` that is not contiguous.
  int64_t depth;
  Extent extent;
  Tile result;  ///< Written in whole vectors.
  bool adds;    ///< To what the result holds.
};

using UnpackedFunction = void (*)(const UnpackedProduct&);

enum class Contiguous : std::uint8_t { depth, columns };

/// Null unless the type is f32, bf16 or f16.
UnpackedFunction unpacked_function(Isa isa, DataType type, Contiguous axis);

}  // namespace tenon::kernels::simd
