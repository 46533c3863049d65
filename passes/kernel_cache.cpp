#include "passes/kernel_cache.hpp"

#include "kernels/dnnl/primitive_cache.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

constexpr size_t bytes_of_kernel = 4096;
constexpr size_t bytes_of_position = 128;

size_t bytes_with_packers(const Kernel& kernel) {
  size_t bytes = allowance_for(kernel.traits().implementation);
  for (const Packing& packing : kernel.traits().packings)
    bytes += bytes_with_packers(*packing.packer);
  return bytes;
}

// Kernels that treat each spatial axis alone list the sources of each position on it.
size_t listed_positions(const Kernel& kernel, const ir::Graph& graph, const ir::Node& node) {
  if (!patterns::is<ir::Pool, ir::Spread, ir::Unpool, ir::Resample>(node) ||
      kernel.traits().implementation == "reference")
    return 0;
  size_t positions = 0;
  for (const ir::ValueId image : {node.inputs[0], node.outputs[0]})
    for (const int64_t extent : slice(graph.value(image).shape, 1, -1)) positions += extent;
  return positions;
}

}  // namespace

size_t allowance_for(std::string_view implementation) {
  return implementation.contains("dnnl:") ? kernels::onednn::primitive_cache::bytes_of_each
                                          : bytes_of_kernel;
}

size_t estimated_bytes(const Kernel& kernel, const ir::Graph& graph, const ir::Node& node) {
  return bytes_with_packers(kernel) + (bytes_of_operand * node.inputs.size()) +
         (bytes_of_position * listed_positions(kernel, graph, node));
}

KernelCache& KernelCache::shared() {
  // Never destroyed: oneDNN's own statics may be gone by then.
  static auto* const cache = new KernelCache;
  return *cache;
}

KernelCache::Choice KernelCache::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->choice;
}

void KernelCache::add(const std::string& key, Choice choice, size_t bytes) {
  bytes += key.size();
  if (bytes > limit) return;
  // It joins the list only once it is in the index, as either step may run out of memory.
  std::list<Entry> fresh{{key, std::move(choice), bytes}};
  const std::scoped_lock lock(mutex_);
  if (!index_.emplace(fresh.front().key, fresh.begin()).second) return;
  entries_.splice(entries_.begin(), fresh);
  bytes_ += bytes;
  evict(limit);
}

size_t KernelCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

void KernelCache::trim_to(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  evict(bytes);
}

void KernelCache::evict(size_t bytes) {
  while (bytes_ > bytes || entries_.size() > most_entries) {
    bytes_ -= entries_.back().bytes;
    index_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

}  // namespace tenon::passes
