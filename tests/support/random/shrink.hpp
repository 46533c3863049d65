#pragma once

#include <functional>

#include "tenon/graph.hpp"

namespace tenon::test {

/// A graph with as few ops, as plain strides and as short axes as still make `fails` true. Ops and
/// tensors keep their ids. `fails` may throw an Error for a graph that makes no sense.
Graph shrink(Graph graph, const std::function<bool(const Graph&)>& fails);

}  // namespace tenon::test
