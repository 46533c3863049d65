#pragma once

#include <array>
#include <map>
#include <vector>

#include "tenon/tenon.hpp"

namespace tenon::test {

using Floats = std::vector<float>;

/// A graph with one input, whose first extent may change, and one output.
class Model {
 public:
  /// In a `Constants`, its weights go by the names from `first_name` on.
  Model(Graph graph, Options options, Id first_name);

  /// Binds every weight to one of two addresses, 0 or 1. Only the first weight differs between
  /// them, so an execution meanwhile sees one version of the model or the other.
  void bind(Constants& constants, size_t version) const;
  /// With `afresh`, the graph is partitioned again too.
  CompiledPartition compile(std::int64_t batch, bool afresh = false) const;
  Floats run(const CompiledPartition& code, const Constants& constants,
             std::span<std::byte> scratch = {}) const;

 private:
  Graph graph_;
  Options options_;
  Partition whole_;
  LogicalTensor input_;
  std::map<Id, Id> names_;
  std::map<Id, std::array<Floats, 2>> weights_;  ///< By name.
};

/// Small networks that reach many kernels, Tenon's own and oneDNN's. No two share a name.
std::vector<Model> models();

}  // namespace tenon::test
