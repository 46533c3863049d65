#pragma once

#include <functional>
#include <span>

#include "tenon/partition.hpp"
#include "tools/support/check.hpp"

namespace tenon::test {

struct GuardedRun {
  /// Is shown each partition once it is compiled.
  std::function<void(const Partition&, const CompiledPartition&)> observe = {};
  /// Whether the second run gives outputs the memory of inputs, where that is offered.
  bool in_place = false;
};

/// Runs each partition twice on guarded memory, with scratch and outputs full of NaN, and returns
/// the graph's outputs. Throws unless both runs give the same bytes, and leave inputs and gaps
/// untouched. For a Wildcard, the reference runs the op that has its id in `graph`.
tools::Values run_partitions(const Graph& graph, std::span<const Partition> partitions,
                             const tools::Tensors& inputs, const GuardedRun& how = {});

}  // namespace tenon::test
