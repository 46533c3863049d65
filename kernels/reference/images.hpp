#pragma once

#include "backend/ops.hpp"
#include "kernels/reference/spec_ops.hpp"

// Pooling of regions, images of bits and local response normalisation.
namespace tenon::reference {

// These take the layouts of the internal ops.
Array roi_pool(const Array& image, const Array& boxes, const ir::RoiPool& op, const Dims& shape);
Array binary_convolve(const Array& image, const Array& weights, const ir::BinaryConvolution& op,
                      const Dims& space);

std::vector<Array> local_response(const SpecCall& op);
std::vector<Array> local_response_backward(const SpecCall& op);

}  // namespace tenon::reference
