#pragma once

#include <string_view>

#include "backend/rewriter.hpp"

// Joining the programs of a producer and its consumer, which must be an Eltwise.
namespace tenon::passes {

/// Why the producer, which is an Eltwise or takes an epilogue, cannot take the consumer's steps.
/// Empty if it can. Whether the producer's results have other users is not looked at.
std::string_view obstacle_to_merging(const ir::Graph& graph, const ir::Node& producer,
                                     const ir::Node& consumer);

/// Adds the producer's steps and then the consumer's. Returns the consumer's results, followed by
/// the producer's.
std::vector<ir::Operand> merge_programs(ir::Formula& formula, const ir::Graph& graph,
                                        const ir::Node& producer, const ir::Node& consumer);

/// Adds one Eltwise that does the work of two, and returns its results for the consumer's outputs.
/// It takes over those outputs of the producer that others need.
std::vector<ir::ValueId> merge_eltwise(ir::Rewriter& out, ir::NodeId producer, ir::NodeId consumer);

}  // namespace tenon::passes
