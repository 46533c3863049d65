#pragma once

#include <oneapi/dnnl/dnnl_graph_types.h>

#include "tenon/logical_tensor.hpp"

namespace tenon::drop_in {

/// A logical tensor as the client holds it.
using Description = dnnl_graph_logical_tensor_t;

/// The result has strides only if all are known. A type that Tenon lacks becomes `undef`.
LogicalTensor from_client(const Description& description);
/// Needs a full shape and strides.
Description to_client(const LogicalTensor& tensor, dnnl_graph_tensor_property_t property);

/// The bytes that oneDNN Graph asks a client to provide, or SIZE_MAX while the layout is open.
std::size_t memory_size(const Description& description);

}  // namespace tenon::drop_in
