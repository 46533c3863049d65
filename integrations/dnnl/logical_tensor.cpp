#include "integrations/dnnl/logical_tensor.hpp"

#include <climits>
#include <span>

#include "integrations/dnnl/boundary.hpp"
#include "integrations/dnnl/enums.hpp"

namespace tenon::drop_in {
namespace {

void check_rank(int rank) { require(rank <= DNNL_MAX_NDIMS, "the rank is above 12"); }

std::span<const int64_t> first(const int64_t* values, int rank) {
  check_rank(rank);
  if (rank <= 0) return {};
  return {&need(values), static_cast<size_t>(rank)};
}

std::span<const int64_t> dims_of(const Description& tensor) {
  return first(tensor.dims, tensor.ndims);
}
std::span<const int64_t> strides_of(const Description& tensor) {
  return first(tensor.layout.strides, tensor.ndims);
}

bool all_known(std::span<const int64_t> values) {
  return std::ranges::none_of(values, [](int64_t value) { return value < 0; });
}

bool has_strides(const Description& tensor) {
  return tensor.layout_type == dnnl_graph_layout_type_strided && tensor.ndims >= 0 &&
         all_known(strides_of(tensor));
}

Description blank(size_t id, dnnl_data_type_t type, int rank, dnnl_graph_layout_type_t layout,
                  dnnl_graph_tensor_property_t property) {
  check_rank(rank);
  require(property != dnnl_graph_tensor_property_host_scalar ||
              (rank == 0 && (type == dnnl_f32 || type == dnnl_s32 || type == dnnl_s64)),
          "a host scalar has rank 0, and is f32, s32 or s64");
  return {id, rank, {}, type, property, layout, {}};
}

Description with_dims(Description tensor, const int64_t* dims) {
  require(tensor.ndims >= 0, "dims need a known rank");
  std::ranges::copy(first(dims, tensor.ndims), tensor.dims);
  return tensor;
}

size_t element_bits(dnnl_data_type_t type) {
  switch (type) {
    case dnnl_f64: return 64;
    case dnnl_e8m0: return 8;
    case dnnl_f4_e2m1: return 4;
    default: return bits_of(data_types.ours(type).value_or(DataType::undef));
  }
}

bool equal(const Description& a, const Description& b) {
  if (a.id != b.id || a.ndims != b.ndims || a.data_type != b.data_type ||
      a.property != b.property || a.layout_type != b.layout_type ||
      !std::ranges::equal(dims_of(a), dims_of(b)))
    return false;
  if (a.layout_type == dnnl_graph_layout_type_opaque)
    return a.layout.layout_id == b.layout.layout_id;
  return a.layout_type != dnnl_graph_layout_type_strided ||
         std::ranges::equal(strides_of(a), strides_of(b));
}

}  // namespace

LogicalTensor from_client(const Description& description) {
  LogicalTensor tensor{
      .id = description.id,
      .type = data_types.ours(description.data_type).value_or(DataType::undef),
      .property = properties.ours(description.property).value_or(Property::variable)};
  if (description.ndims < 0) return tensor;
  tensor.shape.emplace();
  for (const int64_t extent : dims_of(description))
    tensor.shape->push_back(std::max(extent, unknown_dim));
  if (has_strides(description))
    tensor.strides.emplace(strides_of(description).begin(), strides_of(description).end());
  return tensor;
}

Description to_client(const LogicalTensor& tensor, dnnl_graph_tensor_property_t property) {
  Description description =
      blank(tensor.id, data_types.theirs(tensor.type), static_cast<int>(tensor.shape->size()),
            dnnl_graph_layout_type_strided, property);
  std::ranges::copy(*tensor.shape, description.dims);
  std::ranges::copy(*tensor.strides, description.layout.strides);
  return description;
}

size_t memory_size(const Description& description) {
  require(description.layout_type != dnnl_graph_layout_type_opaque,
          "an opaque layout is not one of Tenon's");
  if (description.layout_type != dnnl_graph_layout_type_strided) return SIZE_MAX;
  if (!has_strides(description)) return 0;
  size_t elements = description.ndims == 0 ? 1 : 0;
  for (int axis = 0; axis < description.ndims; ++axis) {
    const int64_t extent = description.dims[axis];
    if (extent <= 0) return 0;
    const size_t stride = extent == 1 ? 1 : description.layout.strides[axis];
    elements = std::max(elements, extent * stride);
  }
  return (elements * element_bits(description.data_type) + CHAR_BIT - 1) / CHAR_BIT;
}

}  // namespace tenon::drop_in

using namespace tenon::drop_in;

dnnl_status_t dnnl_graph_logical_tensor_init(Description* result, size_t id, dnnl_data_type_t type,
                                             int32_t rank, dnnl_graph_layout_type_t layout,
                                             dnnl_graph_tensor_property_t property) {
  return guarded([&] {
    need(result) = blank(id, type, rank, layout, property);
    if (rank == 0) return;
    std::ranges::fill(result->dims, DNNL_GRAPH_UNKNOWN_DIM);
    std::ranges::fill(result->layout.strides, DNNL_GRAPH_UNKNOWN_DIM);
  });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(Description* result, size_t id,
                                                       dnnl_data_type_t type, int32_t rank,
                                                       const dnnl_dims_t dims,
                                                       dnnl_graph_layout_type_t layout,
                                                       dnnl_graph_tensor_property_t property) {
  return guarded([&] {
    need(result) = with_dims(blank(id, type, rank, layout, property), dims);
    if (rank == 0) return;
    if (layout == dnnl_graph_layout_type_strided && all_known(dims_of(*result)))
      std::ranges::copy(tenon::dense_strides({result->dims, result->dims + rank}),
                        result->layout.strides);
    else
      std::ranges::fill(result->layout.strides, DNNL_GRAPH_UNKNOWN_DIM);
  });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(Description* result, size_t id,
                                                          dnnl_data_type_t type, int32_t rank,
                                                          const dnnl_dims_t dims,
                                                          const dnnl_dims_t strides,
                                                          dnnl_graph_tensor_property_t property) {
  return guarded([&] {
    Description tensor =
        with_dims(blank(id, type, rank, dnnl_graph_layout_type_strided, property), dims);
    std::ranges::copy(first(strides, rank), tensor.layout.strides);
    need(result) = tensor;
  });
}

dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(const Description* tensor, size_t* size) {
  return guarded([&] { need(size) = memory_size(need(tensor)); });
}

dnnl_status_t dnnl_graph_logical_tensor_is_equal(const Description* a, const Description* b,
                                                 uint8_t* result) {
  return guarded([&] { need(result) = equal(need(a), need(b)) ? 1 : 0; });
}
