#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

using Values = std::map<Id, reference::Array>;

/// The graph's outputs, by the reference. `observe` is shown every tensor that an op makes.
Values reference_outputs(const Graph& graph, const Tensors& inputs,
                         const std::function<void(Id, const reference::Array&)>& observe = {});
/// The graph's outputs, from among `results`.
Values outputs_in(const Graph& graph, const Tensors& results);

/// The relative L2 error that the graph's narrowest arithmetic allows.
double tolerance_of(const Graph& graph);

struct Comparison {
  Id output;
  double error;
  double tolerance;
  /// The expected values are many, but all equal or none finite, so a match says little.
  bool degenerate;

  bool matches() const { return error <= tolerance; }
};

std::vector<Comparison> compare(const Graph& graph, const Values& expected, const Values& actual);
std::string to_string(const Comparison& comparison);

}  // namespace tenon::tools
