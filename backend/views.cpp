#include "backend/views.hpp"

namespace tenon::ir {

std::optional<Dims> strides_through(const Graph& graph, const Node& view,
                                    const Dims& input_strides) {
  if (const auto* permute = view.as<Permute>()) return permuted(input_strides, permute->order);
  if (const auto* slice = view.as<Slice>()) {
    Dims strides = input_strides;
    strides[slice->axis] *= slice->step;
    return strides;
  }
  return reshaped_strides(graph.input_of(view, 0).shape, input_strides,
                          graph.output_of(view).shape);
}

size_t offset_in_storage(const Graph& graph, ValueId value) {
  int64_t elements = 0;
  for (const Node* view = graph.producer_of(value); view != nullptr && is_view(view->op);
       view = graph.producer_of(view->inputs[0])) {
    if (const auto* slice = view->as<Slice>())
      elements += slice->start * graph.input_of(*view, 0).strides->at(slice->axis);
  }
  return bytes_of(graph.value(value).type, elements);
}

bool covers_storage(const Graph& graph, ValueId value) {
  return graph.value(value).elements() == graph.value(graph.storage_of(value)).elements();
}

}  // namespace tenon::ir
