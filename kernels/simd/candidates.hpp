#pragma once

#include "kernels/problem.hpp"

// Tenon's own kernels.
namespace tenon::kernels::simd {

Offer program(const Problem& problem);
Offer few_rows(const Problem& problem);
Offer matmul(const Problem& problem);
Offer quantized_rows(const Problem& problem);
Offer compressed_rows(const Problem& problem);
Offer compressed_matmul(const Problem& problem);
Offer winograd(const Problem& problem);
Offer convolution(const Problem& problem);
Offer requantize(const Problem& problem);
Offer transpose(const Problem& problem);
Offer depthwise(const Problem& problem);
Offer depthwise_block(const Problem& problem);
Offer attention(const Problem& problem);
Offer pool(const Problem& problem);
Offer separable(const Problem& problem);
Offer unpool(const Problem& problem);
Offer moments(const Problem& problem);
Offer integers(const Problem& problem);
Offer random_mask(const Problem& problem);
Offer copy(const Problem& problem);
Offer concat(const Problem& problem);
Offer gather(const Problem& problem);
Offer sequence(const Problem& problem);
Offer pad(const Problem& problem);
Offer roi_pool(const Problem& problem);
Offer binarize(const Problem& problem);
Offer binary_convolution(const Problem& problem);
Offer literal(const Problem& problem);

}  // namespace tenon::kernels::simd
