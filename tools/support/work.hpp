#pragma once

#include "backend/graph.hpp"

namespace tenon::tools {

/// Two for each term of the node's matrix products, masked or padded ones too. Epilogues and ops
/// without such products count as none.
double flops_of(const ir::Graph& graph, const ir::Node& node);
/// The bytes of the node's inputs and outputs, each counted once.
double bytes_moved_by(const ir::Graph& graph, const ir::Node& node);

}  // namespace tenon::tools
