#pragma once

#include <optional>

#include "kernels/dnnl/fused.hpp"

namespace tenon::kernels::onednn {

/// The first steps of an epilogue, as oneDNN's bias and post-ops.
struct PostOps {
  size_t steps = 0;
  dnnl::post_ops chain;
  Desc bias;
  std::optional<int> scale_mask;  ///< Set if sums of bytes are scaled before the bias.
  std::vector<Primitive::Argument> arguments;
  std::vector<size_t> inputs;  ///< For each argument.
  /// An input that is added by finding it in the result's memory.
  std::optional<size_t> summand;
};

/// Takes up to `most` steps for a primitive that writes `result`.
PostOps take_post_ops(const Problem& problem, const Recipe& recipe, const Layout& result,
                      size_t most);

}  // namespace tenon::kernels::onednn
