#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backend/kernel.hpp"
#include "tenon/logical_tensor.hpp"

namespace tenon {

/// An address, as an offset from one of the base addresses that each execution supplies.
struct Location {
  size_t base = 0;
  size_t offset = 0;
};

/// One run of a kernel.
struct Call {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Location> tensors;  ///< Inputs, then outputs.
  size_t input_count = 0;
  Location scratchpad = {};

  /// `pointers` is room for one address for each tensor.
  void run(std::span<void* const> bases, void** pointers, int threads) const;
};

/// A call that depends on constants alone.
struct HoistedCall {
  /// An input: a port, or an output of an earlier hoisted call.
  struct Source {
    bool is_port = false;
    size_t index = 0;
  };

  Call call;
  std::vector<Source> sources;
  /// With the sources, all that the results depend on.
  std::string signature;
  /// If each execution needs the results, they have a base of their own with this many bytes.
  /// Otherwise they lie in the staging area.
  size_t kept_bytes = 0;
  size_t kept_base = 0;

  bool is_kept() const { return kept_base != 0; }
};

/// A compiled graph: a flat list of calls, with every address worked out but for its base.
struct Executable {
  // The bases are these two, then the inputs, the outputs, and the kept results of hoisted calls.
  static constexpr size_t arena_base = 0;
  static constexpr size_t staging_base = 1;
  static constexpr size_t input_base(size_t port) { return 2 + port; }
  size_t output_base(size_t port) const { return input_base(inputs.size()) + port; }

  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
  /// For each input, its id in a store of constants.
  std::vector<Id> constant_names;
  /// Input and output ports that may be given the same memory.
  std::vector<std::pair<size_t, size_t>> in_place;

  std::vector<HoistedCall> hoisted;
  std::vector<Call> calls;
  size_t base_count = 0;
  size_t most_tensors = 0;  ///< In any one call.
  size_t arena_bytes = 0;
  size_t staging_bytes = 0;
  int threads = 1;
};

}  // namespace tenon
