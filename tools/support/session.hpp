#pragma once

#include <vector>

#include "tenon/partition.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

/// Throws unless Tenon can run the whole graph. Returns it with every shape inferred.
Graph runnable(const Graph& graph);

/// A whole graph, compiled and given memory, as a framework would through the public API.
class Session {
 public:
  /// Borrows the inputs.
  Session(const Graph& graph, const Tensors& inputs, Policy policy, const Options& options = {});

  void run();
  /// What the partitions produce, the graph's outputs included.
  const Tensors& results() const { return results_; }

  struct Step {
    Partition partition;
    CompiledPartition code;
    std::vector<Argument> arguments;
  };
  const std::vector<Step>& steps() const { return steps_; }

 private:
  Tensors results_;
  Constants constants_;
  std::vector<Step> steps_;
  Buffer scratch_;
};

}  // namespace tenon::tools
