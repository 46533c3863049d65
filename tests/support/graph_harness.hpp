#pragma once

#include <array>
#include <map>

#include "tenon/tenon.hpp"
#include "tests/support/arrays.hpp"
#include "tools/support/check.hpp"

// Runs whole graphs through the public API, as a framework would.
namespace tenon::test {

inline constexpr std::array all_policies{Policy::debug, Policy::fusion, Policy::max};

/// Numbers by tensor id, repeated to fill the tensor.
using TensorNumbers = std::map<Id, Numbers>;

/// The given inputs, and seeded values for the others.
tools::Tensors inputs_for(const Graph& graph, const TensorNumbers& given = {});

/// Runs each partition twice on guarded memory, with scratch and outputs full of NaN. Expects the
/// same bytes both times, and untouched inputs and gaps. Returns the graph's outputs.
tools::Values run_guarded(const Graph& graph, const tools::Tensors& inputs, Policy policy,
                          const Options& options = {});

/// Expects the reference's outputs under every policy.
void expect_matches_reference(const Graph& graph, const TensorNumbers& given = {},
                              const Options& options = {});
/// Expects these outputs, element by element, from the reference and under every policy.
void expect_outputs(const Graph& graph, const TensorNumbers& given, const TensorNumbers& expected);

}  // namespace tenon::test
