#pragma once

#include "kernels/problem.hpp"

namespace tenon::kernels::simd {

Offer recurrent(const Problem& problem);

}  // namespace tenon::kernels::simd
