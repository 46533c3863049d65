#include "backend/graph.hpp"

#include "interface/ordering.hpp"
#include "interface/text.hpp"

namespace tenon::ir {

bool Value::used_only_by(NodeId node) const {
  return !is_output() && (users.empty() || (*users.begin() == node && *users.rbegin() == node));
}

size_t Value::bytes() const {
  return strides ? bytes_of(type, span_of(shape, *strides)) : packed_bytes;
}

std::vector<TensorType> Graph::output_types(const Node& node) const {
  std::vector<TensorType> types;
  for (const ValueId id : node.outputs) types.push_back(value(id));
  return types;
}

const Node* Graph::producer_of(ValueId id) const {
  const NodeId producer = value(id).producer;
  return producer == no_node ? nullptr : &node(producer);
}

ValueId Graph::storage_of(ValueId id) const {
  for (const Node* view = producer_of(id); view != nullptr && is_view(view->op);
       view = producer_of(id))
    id = view->inputs[0];
  return id;
}

Dims Graph::domain_of(const Node& node) const {
  Dims domain;
  for (const auto* side : {&node.inputs, &node.outputs}) {
    for (const ValueId id : *side) {
      const std::optional<Dims> wider = broadcast(domain, value(id).shape);
      if (!wider)
        fail(Status::invalid_shape, "shapes ", domain, " and ", value(id).shape,
             " do not broadcast");
      domain = *wider;
    }
  }
  return domain;
}

std::vector<NodeId> Graph::schedule() const {
  // Vertex 0 stands for the caller, who needs the outputs. Node n is vertex n + 1.
  Dependencies dependencies(nodes_.size() + 1);
  const auto depend = [&](size_t vertex, ValueId id) {
    if (value(id).producer != no_node) dependencies[vertex].push_back(value(id).producer + 1);
  };
  for (const Port& output : outputs_) depend(0, output.value);
  for (NodeId id = 0; id < node_count(); ++id) {
    if (node(id).erased) continue;
    for (const ValueId input : node(id).inputs) depend(id + 1, input);
  }
  const Ordering ordering = order_by(dependencies);
  if (!ordering.cycle.empty()) fail(Status::internal, "the IR has a cycle");

  std::vector<NodeId> order;
  for (size_t i = 0; ordering.order[i] != 0; ++i)
    order.push_back(static_cast<NodeId>(ordering.order[i]) - 1);
  return order;
}

}  // namespace tenon::ir
