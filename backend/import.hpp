#pragma once

#include <span>

#include "backend/graph.hpp"

namespace tenon::ir {

/// Spec ops as IR, with every shape inferred from `inputs`. The ops must be valid and in running
/// order. Throws if a shape does not fit, or if an output is described with another.
Graph import_ops(std::span<const Op> ops, std::span<const LogicalTensor> inputs,
                 std::span<const LogicalTensor> outputs);

/// Only the ops and their connections, for when shapes may not be known yet. Node `i` is `ops[i]`.
Graph import_structure(std::span<const Op> ops);

}  // namespace tenon::ir
