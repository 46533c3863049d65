#pragma once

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
};

struct CompiledPartition::State {
  std::shared_ptr<const Executable> executable;
  /// Inputs are numbered first, then outputs.
  std::unordered_map<Id, size_t> ports;
  std::vector<InPlacePair> in_place_pairs;
  std::vector<KernelInfo> kernels;
};

}  // namespace tenon
