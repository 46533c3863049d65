#pragma once

#include "kernels/problem.hpp"

// Kernels that run on oneDNN's primitives.
namespace tenon::kernels::onednn {

Offer convolution(const Problem& problem);
Offer weights_gradient(const Problem& problem);
Offer matmul(const Problem& problem);
Offer recurrent(const Problem& problem);
Offer recurrent_gradient(const Problem& problem);
Offer reorder(const Problem& problem);

}  // namespace tenon::kernels::onednn
