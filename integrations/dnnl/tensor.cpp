#include "integrations/dnnl/tensor.hpp"

#include <cstring>

#include "integrations/dnnl/allocator.hpp"
#include "integrations/dnnl/boundary.hpp"

using namespace tenon::drop_in;

namespace {

bool is_host_scalar(const Description& description) {
  return description.property == dnnl_graph_tensor_property_host_scalar;
}

}  // namespace

dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t* result, const Description* description,
                                       dnnl_engine_t engine, void* handle) {
  return guarded([&] {
    need(result);
    require(engine != nullptr, "a tensor needs an engine");
    require(!is_host_scalar(need(description)), "a host scalar is made by tensor_create_scalar");
    dnnl_graph_tensor tensor{handle, engine, *description};
    if (handle == DNNL_MEMORY_ALLOCATE) {
      tensor.owned = allocator_of(engine)(memory_size(*description));
      tensor.data = tensor.owned.get();
    }
    *result = new dnnl_graph_tensor(std::move(tensor));
  });
}

dnnl_status_t dnnl_graph_tensor_create_scalar(dnnl_graph_tensor_t* result,
                                              const Description* description, void* value) {
  return guarded([&] {
    need(result);
    require(is_host_scalar(need(description)) && description->ndims == 0,
            "expected the description of a host scalar");
    const size_t bytes = from_client(*description).bytes();
    require(value != nullptr && value != DNNL_MEMORY_ALLOCATE, "a host scalar needs a value");
    auto* tensor = *result = new dnnl_graph_tensor{nullptr, nullptr, *description};
    tensor->data = std::memcpy(&tensor->scalar, value, bytes);
  });
}

dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor) { return destroy(tensor); }

dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor, void** handle) {
  return guarded(
      [&] { need(handle) = is_host_scalar(need(tensor).description) ? nullptr : tensor->data; });
}

dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void* handle) {
  return guarded([&] {
    require(!is_host_scalar(need(tensor).description), "a host scalar has no handle");
    if (handle != tensor->data) tensor->owned.reset();
    tensor->data = handle;
  });
}

dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor,
                                           dnnl_engine_t* engine) {
  return guarded([&] { need(engine) = need(tensor).engine; });
}

dnnl_status_t dnnl_graph_tensor_get_logical_tensor(const_dnnl_graph_tensor_t tensor,
                                                   Description* description) {
  return guarded([&] { need(description) = need(tensor).description; });
}
