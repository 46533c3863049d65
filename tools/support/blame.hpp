#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "passes/passes.hpp"
#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

/// Where a graph's results go wrong, and what mends them.
struct Blame {
  struct Culprit {
    std::string op;
    std::string candidate;
    std::string implementation;
    std::vector<std::string> origins;
    double error;
    /// Set if the kernel does right by its own op and inputs, and yet this tensor is not what the
    /// graph asks for.
    std::optional<Id> tensor;
  };
  struct Remedy {
    std::string name;  ///< For `Options::disable`.
    std::string what;  ///< Such as `a pass`.
  };

  /// The first kernel with a result beyond the graph's tolerance.
  std::optional<Culprit> culprit;
  /// Doing without any one of these makes all the outputs match.
  std::vector<Remedy> remedies;
};

/// Compiles and runs the graph many times. It holds all the reference's tensors at once.
Blame blame(const Graph& graph, const Tensors& inputs, Policy policy,
            std::span<const passes::Pass> pipeline = passes::pipeline());

std::string to_string(const Blame& blame);

}  // namespace tenon::tools
