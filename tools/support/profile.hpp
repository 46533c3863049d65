#pragma once

#include <string>
#include <vector>

#include "tenon/graph.hpp"
#include "tenon/options.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

struct KernelProfile {
  std::string op;
  std::string implementation;
  std::string result;  ///< The type and shape of its first output.
  std::vector<std::string> origins;
  double flops;
  double bytes;
  double milliseconds = 0;  ///< The median over the runs.
};

/// The kernels of one execution, in running order. They are timed within whole runs of the graph,
/// so that each finds the caches as it would in real use.
std::vector<KernelProfile> profile(const Graph& graph, const Tensors& inputs, Policy policy,
                                   double seconds);

std::string to_table(const std::vector<KernelProfile>& kernels);
/// JSON in Chrome's trace-event format, with the kernels end to end.
std::string to_trace(const std::vector<KernelProfile>& kernels);

}  // namespace tenon::tools
