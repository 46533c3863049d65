#pragma once

#include "kernels/simd/matrix/product.hpp"

namespace tenon::kernels::simd {

/// Makes a product of bytes widen both sides to 16 bits, one cache block at a time, where the CPU
/// has no exact dot product of bytes and there are rows enough to pay for it. The packed weights
/// stay bytes.
void widen_if_faster(Product& product, Isa isa);

}  // namespace tenon::kernels::simd
