#pragma once

#include "kernels/simd/matrix/product.hpp"

namespace tenon::kernels::simd {

/// Whether a matmul is one row of f32 times one constant matrix, in panels of a cache line's width.
bool is_one_row(const Problem& problem);

/// For such a matmul, whose pace is that of memory. It reads several distant panels at once, as a
/// core fetches more from several streams than from one. Many rows share the same packed weights.
Offer one_row_kernel(const Problem& problem, Product product);

}  // namespace tenon::kernels::simd
