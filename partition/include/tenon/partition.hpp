#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tenon/compiled_partition.hpp"
#include "tenon/graph.hpp"
#include "tenon/options.hpp"

namespace tenon {

/// Ops that run as a unit: in Tenon if it is supported, else in the framework. It outlives its
/// graph, and copies are cheap.
class TENON_API Partition {
 public:
  /// If so, compiling succeeds for all valid shapes. If not, it is a single Wildcard or End.
  bool supported() const { return why_unsupported().empty(); }
  const std::string& why_unsupported() const;
  /// What carved it: a fusion pattern such as `attention`, `op` for a lone op, or `region`.
  const std::string& pattern() const;

  /// In running order.
  const std::vector<Op>& ops() const;
  /// The tensors that it takes, once each, in order of first use.
  const std::vector<LogicalTensor>& inputs() const;
  /// Its results that an op outside uses, or that no op uses.
  const std::vector<LogicalTensor>& outputs() const;

  /// A copy in which the ops with these ids have these attributes too, or instead. This is how ops
  /// that hold extents, such as a reshape, follow a change of shapes.
  Partition with_attributes(const std::map<Id, Attributes>& changes) const;

  /// Compiles for the ports as the graph describes them, but for those given here, in any order.
  ///
  /// Inputs need full shapes. Output shapes are inferred, and checked where they are given. An
  /// output without strides gets the ones that are fastest to write; ask the result for them. If
  /// an input's shape is new, an output that is not given and changes its shape is row-major.
  CompiledPartition compile(const std::vector<LogicalTensor>& ports = {}) const;

  /// Its ops as a graph of their own, with every shape inferred and with an End on each output
  /// that they also use. Inputs that are not among `tensors` are as the graph describes them.
  Graph as_graph(const std::vector<LogicalTensor>& tensors = {}) const;

  struct State;
  explicit Partition(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

/// Puts every op in exactly one partition, and returns them in an order in which they can run.
TENON_API std::vector<Partition> partition(const Graph& graph, Policy policy = Policy::max,
                                           const Options& options = {});

/// Compiles the graph, and tells a reader its partitions, their kernels and memory, and which
/// neighbours were not fused and why.
TENON_API std::string explain(const Graph& graph, Policy policy = Policy::max,
                              const Options& options = {});

}  // namespace tenon
