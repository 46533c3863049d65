#pragma once

#include "kernels/simd/matrix/gemm.hpp"

namespace tenon::kernels::simd {

/// Multiplies s16 by s16. Its sums are exact until they are rounded to f32, provided that each
/// product takes the whole depth.
Gemm wide_gemm_for(Isa isa);

}  // namespace tenon::kernels::simd
