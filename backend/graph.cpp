#include "backend/graph.hpp"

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
      if (value(id).shape == domain) continue;
      std::optional<Dims> wider = broadcast(domain, value(id).shape);
      if (!wider)
        fail(Status::invalid_shape, "shapes ", domain, " and ", value(id).shape,
             " do not broadcast");
      domain = *std::move(wider);
    }
  }
  return domain;
}

std::vector<NodeId> Graph::schedule() const {
  // Every pass asks for this, so it walks the edges where they are, and builds no lists of them.
  enum class Mark : std::uint8_t { unseen, open, done };
  struct Visit {
    NodeId node;
    size_t next_input = 0;
  };
  std::vector<Mark> marks(nodes_.size(), Mark::unseen);
  std::vector<Visit> path;
  std::vector<NodeId> order;
  path.reserve(nodes_.size());
  order.reserve(nodes_.size());
  const auto need = [&](ValueId id) {
    const NodeId producer = value(id).producer;
    if (producer == no_node || marks[producer] == Mark::done) return;
    if (marks[producer] == Mark::open) fail(Status::internal, "the IR has a cycle");
    marks[producer] = Mark::open;
    path.push_back({producer});
  };
  for (const Port& output : outputs_) {
    for (need(output.value); !path.empty();) {
      Visit& visit = path.back();
      const Node& current = node(visit.node);
      if (!current.erased && visit.next_input < current.inputs.size()) {
        need(current.inputs[visit.next_input++]);
      } else {
        marks[visit.node] = Mark::done;
        order.push_back(visit.node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace tenon::ir
