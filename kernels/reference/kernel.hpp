#pragma once

#include "kernels/problem.hpp"

namespace tenon::reference {

/// The last candidate for every internal op. It is slow, and allocates as it runs.
kernels::Offer kernel(const kernels::Problem& problem);

}  // namespace tenon::reference
