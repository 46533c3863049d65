#include "backend/rewriter.hpp"

#include <algorithm>

#include "interface/text.hpp"

namespace tenon::ir {

ValueId Rewriter::add_input(Id id, const TensorType& type, Dims strides, bool constant) {
  Value& value = graph_->values_.emplace_back(Value{type});
  value.strides = std::move(strides);
  value.constant = constant;
  return graph_->inputs_.emplace_back(id, graph_->value_count() - 1).value;
}

void Rewriter::add_output(Id id, ValueId value, std::optional<Dims> strides) {
  graph_->values_[value].output_ports.push_back(graph_->outputs_.size());
  graph_->outputs_.push_back({id, value, std::move(strides)});
}

void Rewriter::set_origins(std::vector<Id> origins) { origins_ = std::move(origins); }

void Rewriter::inherit_origins(std::span<const NodeId> nodes) {
  // A long chain of views folds into one node; naming them all would take quadratic time.
  constexpr size_t most_origins = 256;
  origins_.clear();
  for (const NodeId id : nodes) origins_.append_range(graph_->node(id).origins);
  std::ranges::sort(origins_);
  const size_t distinct = origins_.size() - std::ranges::unique(origins_).size();
  origins_.resize(std::min(distinct, most_origins));
}

const std::vector<ValueId>& Rewriter::add_node(Operation op, std::vector<ValueId> inputs,
                                               const std::vector<TensorType>& outputs) {
  const NodeId id = graph_->node_count();
  const bool constant =
      inputs.empty()
          ? holds_alternative<Literal>(op)
          : std::ranges::all_of(inputs, [&](ValueId input) { return (*this)[input].constant; });
  Node& node = graph_->nodes_.emplace_back(Node{std::move(op), std::move(inputs), {}, origins_});
  for (const ValueId input : node.inputs) graph_->values_[input].users.insert(id);
  for (const TensorType& type : outputs) {
    node.outputs.push_back(graph_->value_count());
    Value& value = graph_->values_.emplace_back(Value{type});
    value.constant = constant;
    value.producer = id;
  }
  touched_.push_back(id);
  return node.outputs;
}

ValueId Rewriter::add(Operation op, std::vector<ValueId> inputs, const TensorType& output) {
  return add_node(std::move(op), std::move(inputs), {output}).front();
}

const std::vector<ValueId>& Rewriter::add_node(const Formula& formula,
                                               std::span<const Operand> results,
                                               const std::vector<TensorType>& outputs,
                                               int64_t axis) {
  auto [program, inputs] = formula.finish(results);
  const bool pointwise = program.is_pointwise();
  return add_node(Eltwise{std::move(program), pointwise ? 0 : axis}, std::move(inputs), outputs);
}

ValueId Rewriter::add(const Formula& formula, Operand result, const TensorType& output,
                      int64_t axis) {
  return add_node(formula, std::span(&result, 1), {output}, axis).front();
}

ValueId Rewriter::add(Operation op, const Formula& formula, Operand result,
                      const TensorType& output) {
  auto [program, inputs] = formula.finish(result);
  *epilogue_of(op) = std::move(program);
  return add(std::move(op), std::move(inputs), output);
}

ValueId Rewriter::permute(ValueId value, const Dims& order) {
  if (std::ranges::is_sorted(order)) return value;
  return add(Permute{order}, {value}, {(*this)[value].type, permuted((*this)[value].shape, order)});
}

ValueId Rewriter::reshape(ValueId value, const Dims& shape) {
  return shape == (*this)[value].shape ? value
                                       : add(Reshape{}, {value}, {(*this)[value].type, shape});
}

ValueId Rewriter::convert(ValueId value, DataType type) {
  return type == (*this)[value].type ? value
                                     : add(copy_op(), {value}, {type, (*this)[value].shape});
}

void Rewriter::move_uses(ValueId old, ValueId fresh) {
  if (old == fresh) return;
  Value& from = graph_->values_[old];
  Value& to = graph_->values_[fresh];
  if (static_cast<const TensorType&>(from) != to)
    fail(Status::internal, "a rewrite puts ", to.type, to.shape, " in the place of ", from.type,
         from.shape);
  for (const NodeId user : from.users) {
    *std::ranges::find(graph_->nodes_[user].inputs, old) = fresh;
    touched_.push_back(user);
  }
  to.users.merge(from.users);
  for (const size_t port : std::exchange(from.output_ports, {})) {
    graph_->outputs_[port].value = fresh;
    to.output_ports.push_back(port);
  }
  if (to.name.empty() && to.producer != no_node) to.name = std::exchange(from.name, {});
}

void Rewriter::replace(ValueId old, ValueId fresh) {
  move_uses(old, fresh);
  erase_if_unused((*this)[old].producer);
}

void Rewriter::replace_node(NodeId node, const std::vector<ValueId>& fresh) {
  const std::vector<ValueId>& outputs = graph_->node(node).outputs;
  for (size_t i = 0; i < outputs.size(); ++i) move_uses(outputs[i], fresh.at(i));
  erase_if_unused(node);
}

void Rewriter::set_input(NodeId node, size_t index, ValueId value) {
  Value& old = graph_->values_[std::exchange(graph_->nodes_[node].inputs[index], value)];
  graph_->values_[value].users.insert(node);
  old.users.erase(old.users.find(node));
  touched_.push_back(node);
  erase_if_unused(old.producer);
}

void Rewriter::set_output(size_t port, ValueId value) {
  Value& old = graph_->values_[std::exchange(graph_->outputs_[port].value, value)];
  std::erase(old.output_ports, port);
  graph_->values_[value].output_ports.push_back(port);
  erase_if_unused(old.producer);
}

void Rewriter::sweep() {
  for (NodeId id = 0; id < graph_->node_count(); ++id) erase_if_unused(id);
}

void Rewriter::erase_if_unused(NodeId root) {
  const auto is_used = [&](ValueId id) {
    return (*this)[id].is_output() || !(*this)[id].users.empty();
  };
  const auto is_garbage = [&](NodeId id) {
    return id != no_node && !graph_->node(id).erased &&
           std::ranges::none_of(graph_->node(id).outputs, is_used);
  };
  if (!is_garbage(root)) return;
  for (std::vector<NodeId> candidates{root}; !candidates.empty();) {
    const NodeId id = candidates.back();
    candidates.pop_back();
    if (!is_garbage(id)) continue;
    Node& node = graph_->nodes_[id];
    node.erased = true;
    for (const ValueId input : node.inputs) {
      Value& value = graph_->values_[input];
      value.users.erase(value.users.find(id));
      candidates.push_back(value.producer);
      // Its last user may now be free to absorb its producer.
      if (!value.users.empty() && value.used_only_by(*value.users.begin()))
        touched_.push_back(*value.users.begin());
    }
  }
}

}  // namespace tenon::ir
