#pragma once

#include <cstddef>
#include <memory>

#include <oneapi/dnnl/dnnl_graph_types.h>

/// The client's callbacks, or none.
struct dnnl_graph_allocator {
  bool is_custom() const { return allocate != nullptr; }
  /// Memory on a 64-byte boundary. Throws if there is none.
  std::shared_ptr<std::byte> operator()(std::size_t bytes) const;
  bool operator==(const dnnl_graph_allocator&) const = default;

  dnnl_graph_host_allocate_f allocate = nullptr;
  dnnl_graph_host_deallocate_f deallocate = nullptr;
};

namespace tenon::drop_in {

dnnl_graph_allocator allocator_of(dnnl_engine_t engine);

}  // namespace tenon::drop_in
