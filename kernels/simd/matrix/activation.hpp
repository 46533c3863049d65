#pragma once

#include "backend/program.hpp"
#include "kernels/simd/matrix/gemm.hpp"

namespace tenon::kernels::simd {

/// Null unless `fn` is faster on each block of the micro-kernel than through a tile and the runner.
Activation activation_function(Isa isa, ir::Fn fn);

}  // namespace tenon::kernels::simd
