#pragma once

#include <span>

#include "passes/passes.hpp"
#include "tenon/graph.hpp"
#include "tools/support/picture.hpp"

// Graphs as pictures, with a group for each partition. A constant is a note in the box that uses
// it.
namespace tenon::tools {

/// The ops as the framework gave them.
Picture draw_partitions(const Graph& graph, Policy policy);
/// Each partition as `passes` leave it, without the work on constants. The graph must be runnable.
Picture draw_after(const Graph& graph, Policy policy, std::span<const passes::Pass> passes);

}  // namespace tenon::tools
