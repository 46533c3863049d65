#include "integrations/dnnl/constant_cache.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_set>

#include "integrations/dnnl/boundary.hpp"

namespace tenon::drop_in {
namespace {

constexpr size_t mebibyte = size_t{1} << 20U;
constexpr size_t unlimited = SIZE_MAX / mebibyte;

struct ConstantCache {
  ConstantCache() {
    for (const std::string& entry : setting("GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY", ';')) {
      if (!entry.starts_with("cpu:") && !entry.starts_with("gpu:")) continue;
      size_t size = 0;
      std::from_chars(entry.data() + entry.find(':') + 1, entry.data() + entry.size(), size);
      capacities[entry.starts_with("cpu") ? dnnl_cpu : dnnl_gpu] = std::min(size, unlimited);
    }
  }

  void set_capacity(dnnl_engine_kind_t kind, size_t size) {
    if (kind != dnnl_cpu && kind != dnnl_gpu) return;
    const std::scoped_lock lock(mutex);
    capacities[kind] = std::min(size, unlimited);
    if (kind != dnnl_cpu) return;
    for (WeightSet* set : sets) {
      set->state = WeightSet::State::flushed;
      set->constants.clear_packed();
    }
  }

  std::array<std::atomic<size_t>, 3> capacities = {};  // In MiB, by engine kind.
  std::mutex mutex;
  std::unordered_set<WeightSet*> sets;
};

ConstantCache& cache() {
  static auto* const cache = new ConstantCache;  // It outlives a client's static handles.
  return *cache;
}

}  // namespace

bool caches_constants() { return cache().capacities[dnnl_cpu] != 0; }

WeightSet::WeightSet(Addresses addresses, const dnnl_graph_allocator& allocator)
    : addresses(std::move(addresses)), allocator(allocator) {
  if (allocator.is_custom()) constants.allocate_with(allocator);
  for (const auto& [id, address] : this->addresses) constants.bind({id, address});
  const std::scoped_lock lock(cache().mutex);
  if (!caches_constants()) state = State::refused;
  cache().sets.insert(this);
}

WeightSet::~WeightSet() {
  const std::scoped_lock lock(cache().mutex);
  cache().sets.erase(this);
}

void WeightSet::respect_capacity() {
  const std::scoped_lock lock(cache().mutex);
  const size_t capacity = cache().capacities[dnnl_cpu];
  if (capacity == unlimited || state != State::kept) return;
  size_t bytes = 0;
  for (const WeightSet* set : cache().sets) bytes += set->constants.packed_bytes();
  if (bytes <= capacity * mebibyte) return;
  state = State::refused;
  constants.clear_packed();
}

std::shared_ptr<WeightSet> WeightSets::find_or_add(Addresses addresses,
                                                   const dnnl_graph_allocator& allocator) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(sets_, [](const auto& set) { return set.expired(); });
  for (const std::weak_ptr<WeightSet>& candidate : sets_) {
    std::shared_ptr<WeightSet> set = candidate.lock();
    if (set && set->state != WeightSet::State::flushed && set->addresses == addresses &&
        set->allocator == allocator)
      return set;
  }
  auto set = std::make_shared<WeightSet>(std::move(addresses), allocator);
  sets_.push_back(set);
  return set;
}

}  // namespace tenon::drop_in

using namespace tenon::drop_in;

dnnl_status_t dnnl_graph_set_constant_tensor_cache(int flag) {
  return guarded([&] {
    require(flag >= 0, "the flag is negative");
    for (const dnnl_engine_kind_t kind : {dnnl_cpu, dnnl_gpu})
      cache().set_capacity(kind, flag == 0 ? 0 : unlimited);
  });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache(int* flag) {
  return guarded([&] { need(flag) = caches_constants() || cache().capacities[dnnl_gpu] != 0; });
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t size) {
  return guarded([&] { cache().set_capacity(kind, size); });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t* size) {
  return guarded([&] {
    need(size) = kind == dnnl_cpu || kind == dnnl_gpu ? cache().capacities[kind].load() : 0;
  });
}
