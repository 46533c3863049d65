#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "tenon/partition.hpp"

namespace tenon::test {

/// Names of passes, rules, patterns and kernels.
using Names = std::set<std::string_view>;

/// What had a part in compiling a graph.
struct Usage {
  Names passes;  ///< The optional ones that changed it.
  Names rules;   ///< Those that it would have come out otherwise without.
  Names kernels;

  /// Compiles the partition again, pass by pass. Each rule takes one more run of its pass, so those
  /// in `known` are not tried.
  void add(const Partition& part, const CompiledPartition& code, const Options& options,
           FpMath fpmath, const Names& known);
};

/// What a run of many graphs has reached.
struct Census {
  Names patterns;
  Usage usage;
  std::set<OpKind> kinds;
  std::set<DataType> types;

  void add(const Graph& graph);
  void add(const Usage& more);
  /// All that this CPU can run and that no graph has reached.
  std::vector<std::string> gaps() const;
};

}  // namespace tenon::test
