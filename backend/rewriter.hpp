#pragma once

#include <span>
#include <utility>
#include <vector>

#include "backend/formula.hpp"
#include "backend/graph.hpp"

namespace tenon::ir {

/// The only way to change a graph. It keeps use lists right, and erases what becomes unused.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph) : graph_(&graph) {}

  const Graph& graph() const { return *graph_; }
  const Value& operator[](ValueId id) const { return graph_->value(id); }

  ValueId add_input(Id id, const TensorType& type, Dims strides, bool constant);
  void add_output(Id id, ValueId value, std::optional<Dims> strides = {});

  /// Nodes added from now on remember these spec ops.
  void set_origins(std::vector<Id> origins);
  /// Nodes added from now on remember the spec ops behind these nodes.
  void inherit_origins(std::span<const NodeId> nodes);

  const std::vector<ValueId>& add_node(Operation op, std::vector<ValueId> inputs,
                                       const std::vector<TensorType>& outputs);
  ValueId add(Operation op, std::vector<ValueId> inputs, const TensorType& output);
  /// Adds an Eltwise. `axis` counts from the end, and matters only if a step runs along it.
  const std::vector<ValueId>& add_node(const Formula& formula, std::span<const Operand> results,
                                       const std::vector<TensorType>& outputs, int64_t axis = 0);
  ValueId add(const Formula& formula, Operand result, const TensorType& output, int64_t axis = 0);
  /// Adds `op` with `result` as its epilogue. The formula holds the op's operands.
  ValueId add(Operation op, const Formula& formula, Operand result, const TensorType& output);

  // These return `value` itself where they would change nothing.
  ValueId permute(ValueId value, const Dims& order);
  ValueId reshape(ValueId value, const Dims& shape);
  ValueId convert(ValueId value, DataType type);

  /// Makes every user of `old`, the caller too, use `fresh`, which must not depend on `old`.
  void replace(ValueId old, ValueId fresh);
  /// The same, for all the outputs of a node.
  void replace_node(NodeId node, const std::vector<ValueId>& fresh);
  void set_input(NodeId node, size_t index, ValueId value);
  void set_output(size_t port, ValueId value);
  /// Erases every node that no output needs.
  void sweep();

  void set_name(ValueId value, std::string name) { graph_->values_[value].name = std::move(name); }
  void set_strides(ValueId value, Dims strides) {
    graph_->values_[value].strides = std::move(strides);
  }
  void set_packed_bytes(ValueId value, size_t bytes) {
    graph_->values_[value].packed_bytes = bytes;
  }
  void set_scratchpad(NodeId node, size_t bytes) { graph_->nodes_[node].scratchpad_bytes = bytes; }
  void hoist(NodeId node) { graph_->nodes_[node].hoisted = true; }

  /// The nodes that were added, or whose surroundings changed, since the last call.
  std::vector<NodeId> take_touched() { return std::exchange(touched_, {}); }

 private:
  void move_uses(ValueId old, ValueId fresh);
  void erase_if_unused(NodeId root);

  Graph* graph_;
  std::vector<Id> origins_;
  std::vector<NodeId> touched_;
};

}  // namespace tenon::ir
