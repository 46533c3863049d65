#pragma once

#include <atomic>
#include <filesystem>
#include <unordered_map>

#include "backend/executable.hpp"
#include "tenon/partition.hpp"

// What the public handles point to.
namespace tenon {

struct Partition::State {
  std::string pattern;
  std::string why_unsupported;
  std::vector<Op> ops;
  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
  Options options;
  FpMath fpmath = FpMath::strict;
  bool fpmath_applies_to_int = false;
  size_t number = 0;                  ///< Its place among the graph's partitions.
  std::filesystem::path dump_folder;  ///< The graph's. Empty if nothing is dumped.
};

struct CompiledPartition::State {
  std::shared_ptr<const Executable> executable;
  /// Inputs are numbered first, then outputs.
  std::unordered_map<Id, size_t> ports;
  std::vector<InPlacePair> in_place_pairs;
  std::vector<KernelInfo> kernels;
  /// Where the first execution saves its inputs, if anywhere.
  std::filesystem::path inputs_file;
  mutable std::atomic_flag inputs_saved;
};

}  // namespace tenon
