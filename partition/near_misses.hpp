#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "backend/graph.hpp"
#include "tenon/partition.hpp"

// Neighbours that a user would expect to fuse, and that did not.
namespace tenon {

struct NearMiss {
  Id producer;
  Id consumer;
  Id tensor;                ///< The one between them.
  std::string_view reason;  ///< Said of the tensor.
};

/// Pointwise ops that start a partition, and attention that lets a value escape.
std::vector<NearMiss> misses_of_patterns(std::span<const Partition> partitions, Policy policy);
/// Pointwise ops that start a kernel. `fused` is the partition's graph, before it has layouts.
std::vector<NearMiss> misses_of_passes(const Partition& partition, const ir::Graph& fused);

}  // namespace tenon
