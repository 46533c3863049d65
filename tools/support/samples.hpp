#pragma once

#include <cstdint>

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

/// Adds each input of the graph that `inputs` lacks, with seeded values that suit its role and
/// keep a deep network well conditioned. The graph's shapes must be inferred.
void add_sample_inputs(const Graph& graph, Tensors& inputs, std::uint64_t seed = 1);

}  // namespace tenon::tools
