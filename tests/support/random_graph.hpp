#pragma once

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::test {

/// A small graph of any ops that Tenon runs, in awkward shapes and strides.
Graph random_graph(unsigned seed);

/// Whether rounding errors in each op leave the outputs well within the tolerance. If not, as after
/// a cancellation, a mismatch with the reference proves nothing.
bool is_well_conditioned(const Graph& graph, const tools::Tensors& inputs);

}  // namespace tenon::test
