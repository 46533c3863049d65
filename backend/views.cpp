#include "backend/views.hpp"

namespace tenon::ir {

std::optional<Dims> strides_through(const Graph& graph, const Node& view,
                                    const Dims& input_strides) {
  if (const auto* permute = view.as<Permute>()) return permuted(input_strides, permute->order);
  if (const auto* slice = view.as<Slice>()) {
    Dims strides = input_strides;
    // A step that is never taken may be of any size.
    if (graph.output_of(view).shape[slice->axis] > 1) strides[slice->axis] *= slice->step;
    return strides;
  }
  return reshaped_strides(graph.input_of(view, 0).shape, input_strides,
                          graph.output_of(view).shape);
}

Storages::Storages(const Graph& graph) : graph_(graph), places_(graph.value_count()) {
  for (ValueId id = 0; id < graph.value_count(); ++id) places_[id].storage = id;
  for (const NodeId id : graph.schedule()) {
    const Node& node = graph.node(id);
    if (!is_view(node.op)) continue;
    Place& place = places_[node.outputs[0]] = places_[node.inputs[0]];
    const std::optional<Dims>& strides = graph.input_of(node, 0).strides;
    if (const auto* slice = node.as<Slice>(); slice != nullptr && strides)
      place.elements += slice->start * strides->at(slice->axis);
  }
}

size_t Storages::offset_of(ValueId value) const {
  return bytes_of(graph_.value(value).type, places_[value].elements);
}

bool Storages::is_covered_by(ValueId value) const {
  return graph_.value(value).elements() == graph_.value(of(value)).elements();
}

}  // namespace tenon::ir
