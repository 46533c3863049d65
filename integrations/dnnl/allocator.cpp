#include "integrations/dnnl/allocator.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <oneapi/dnnl/dnnl.h>

#include "integrations/dnnl/boundary.hpp"

namespace tenon::drop_in {
namespace {

// oneDNN shows no allocator in an engine, so they are kept here, by the engine's address.
struct Engines {
  std::mutex mutex;
  std::unordered_map<dnnl_engine_t, dnnl_graph_allocator> allocators;
  std::vector<dnnl_memory_t> pins;  // Kept, so that a client's leak checker does not report them.
};

Engines& engines() {
  static auto* const all = new Engines;  // Clients call in from their static destructors too.
  return *all;
}

// Nothing tells of an engine's end, and a later one at its address would inherit its allocator.
// A memory object holds its engine, so one that is never destroyed keeps the address taken.
dnnl_memory_t pin(dnnl_engine_t engine) {
  const dnnl_dims_t one{1};
  dnnl_memory_desc_t layout = nullptr;
  dnnl_memory_t holder = nullptr;
  dnnl_memory_desc_create_with_tag(&layout, 1, one, dnnl_u8, dnnl_a);
  const dnnl_status_t status = dnnl_memory_create(&holder, layout, engine, DNNL_MEMORY_NONE);
  dnnl_memory_desc_destroy(layout);
  require(status == dnnl_success, "cannot hold the engine", Status::out_of_memory);
  return holder;
}

}  // namespace

dnnl_graph_allocator allocator_of(dnnl_engine_t engine) {
  const std::scoped_lock lock(engines().mutex);
  const auto found = engines().allocators.find(engine);
  return found == engines().allocators.end() ? dnnl_graph_allocator() : found->second;
}

}  // namespace tenon::drop_in

using namespace tenon::drop_in;

std::shared_ptr<std::byte> dnnl_graph_allocator::operator()(size_t bytes) const {
  constexpr size_t alignment = 64;
  const size_t lines = std::max<size_t>((bytes / alignment) + (bytes % alignment != 0 ? 1 : 0), 1);
  void* memory = nullptr;
  if (lines <= SIZE_MAX / alignment)
    memory = is_custom() ? allocate(lines * alignment, alignment)
                         : std::aligned_alloc(alignment, lines * alignment);
  require(memory != nullptr, "the allocator has no memory", tenon::Status::out_of_memory);
  return {static_cast<std::byte*>(memory), is_custom() ? deallocate : std::free};
}

dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t* result,
                                          dnnl_graph_host_allocate_f allocate,
                                          dnnl_graph_host_deallocate_f deallocate) {
  return guarded([&] {
    need(result);
    *result = new dnnl_graph_allocator;
    if (allocate != nullptr && deallocate != nullptr) **result = {allocate, deallocate};
  });
}

dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator) {
  return guarded([&] { delete &need(allocator); });
}

dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t* engine, dnnl_engine_kind_t kind,
                                                    size_t index,
                                                    const_dnnl_graph_allocator_t allocator) {
  if (allocator == nullptr) return dnnl_invalid_arguments;
  const dnnl_status_t status = dnnl_engine_create(engine, kind, index);
  if (status != dnnl_success || !allocator->is_custom()) return status;
  return guarded([&] {
    const std::scoped_lock lock(engines().mutex);
    engines().pins.push_back(pin(*engine));
    engines().allocators[*engine] = *allocator;
  });
}
