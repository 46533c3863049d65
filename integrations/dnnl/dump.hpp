#pragma once

#include <memory>
#include <span>
#include <vector>

#include "integrations/dnnl/partition.hpp"

/// The files of ONEDNN_GRAPH_DUMP. Each function writes only if the mode asks for it, and a file
/// that cannot be written fails no call.
namespace tenon::drop_in {

void dump_graph(size_t id, const Graph& graph);
void dump_partitioning(size_t id, const Graph& graph,
                       std::span<const std::shared_ptr<const ClientPartition>> partitions);
void dump_subgraph(const ClientPartition& partition, const std::vector<LogicalTensor>& ports,
                   size_t hash);

}  // namespace tenon::drop_in
