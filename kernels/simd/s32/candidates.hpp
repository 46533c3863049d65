#pragma once

#include "kernels/problem.hpp"

// Kernels that work on s32 in double, which holds all of it.
namespace tenon::kernels::simd {

Offer s32_function(const Problem& problem);
Offer s32_pool(const Problem& problem);

}  // namespace tenon::kernels::simd
