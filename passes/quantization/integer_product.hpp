#pragma once

#include "passes/quantization/codes.hpp"

namespace tenon::passes {

/// Whether a matmul, convolution or deconvolution of two Dequantize ops can work on their codes.
bool has_integer_form(const ir::Graph& graph, const ir::Node& product);
/// Adds that form, with the scales and what the zero points contribute in its epilogue.
ir::ValueId add_integer_form(ir::Rewriter& out, const ir::Node& product);

}  // namespace tenon::passes
