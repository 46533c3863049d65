#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/ops.hpp"

namespace tenon::ir {

using ValueId = int;
using NodeId = int;
inline constexpr NodeId no_node = -1;

struct TensorType {
  DataType type = DataType::undef;
  Dims shape = {};
  bool operator==(const TensorType&) const = default;
};

struct Value : TensorType {
  /// In elements. A graph's inputs always have them; other values do once layouts are assigned.
  std::optional<Dims> strides = {};
  size_t packed_bytes = 0;  ///< The size of a Pack's result, which has no strides.
  bool constant = false;    ///< Depends on constant inputs alone.
  std::string name = {};    ///< For the text form. May be empty.

  NodeId producer = no_node;
  std::multiset<NodeId> users = {};  ///< One entry for each use.
  std::vector<size_t> output_ports = {};

  int64_t rank() const { return rank_of(shape); }
  int64_t elements() const { return element_count(shape); }
  bool is_output() const { return !output_ports.empty(); }
  /// Whether `node` is all that needs this value.
  bool used_only_by(NodeId node) const;
  size_t bytes() const;
};

struct Node {
  Operation op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Id> origins;      ///< The spec ops that it came from.
  size_t scratchpad_bytes = 0;  ///< Set when its kernel is chosen.
  bool hoisted = false;         ///< Runs once for a set of constants, not on each call.
  bool erased = false;

  /// Null if the op is of another type.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
};

/// A tensor that crosses the graph's boundary.
struct Port {
  Id id;
  ValueId value;
  /// The strides that the caller has fixed for an output.
  std::optional<Dims> strides = {};
};

/// The one IR, for spec ops and internal ops alike. Only a Rewriter changes it. Ids are never
/// reused and references stay valid, so an erased node can still be read.
class Graph {
 public:
  const Value& value(ValueId id) const { return values_[id]; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  int value_count() const { return static_cast<int>(values_.size()); }
  int node_count() const { return static_cast<int>(nodes_.size()); }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  const Value& input_of(const Node& node, size_t index) const { return value(node.inputs[index]); }
  const Value& output_of(const Node& node, size_t index = 0) const {
    return value(node.outputs[index]);
  }
  std::vector<TensorType> output_types(const Node& node) const;
  /// Null for an input of the graph.
  const Node* producer_of(ValueId id) const;
  /// The value whose memory `id` is a view of, or `id` itself.
  ValueId storage_of(ValueId id) const;
  /// The shape that an Eltwise node runs over.
  Dims domain_of(const Node& node) const;

  /// The nodes that the outputs need, in running order: each as late as its first user allows.
  std::vector<NodeId> schedule() const;

 private:
  friend class Rewriter;

  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace tenon::ir
