#pragma once

#include <filesystem>
#include <span>

#include "passes/passes.hpp"
#include "tenon/partition.hpp"

// The files of `Options::dump`, which docs/options.md lists. Each is written before the next step
// starts, so that a step that fails leaves its input behind.
namespace tenon {

/// Makes a new folder in `root` for this graph, and returns it.
std::filesystem::path dump_graph(const Graph& graph, const std::filesystem::path& root);
void dump_partitioning(const Graph& graph, std::span<const Partition> partitions,
                       const std::filesystem::path& graph_folder);

/// Makes a new folder for one compile of a partition, and returns it.
std::filesystem::path dump_partition(const Graph& partition, size_t number,
                                     const std::filesystem::path& graph_folder);
/// Runs the pipeline, and writes the IR after each pass.
void compile_with_dumps(passes::Compilation& compilation, const std::filesystem::path& folder);

}  // namespace tenon
