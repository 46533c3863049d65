#pragma once

#include <map>

#include "tools/support/check.hpp"

// After a cancellation, or next to a jump, a mismatch with the reference proves nothing.
namespace tenon::test {

/// For each output, the largest relative error that rounding errors in the ops gave in some tries.
/// It is infinite for one that depends on something unspecified, such as the code of a NaN.
std::map<Id, double> rounding_errors(const Graph& graph, const tools::Tensors& inputs,
                                     const tools::Values& expected, int tries,
                                     bool int8_activations = false);

/// Whether rounding errors leave all outputs well within the tolerance.
bool is_well_conditioned(const Graph& graph, const tools::Tensors& inputs);

}  // namespace tenon::test
