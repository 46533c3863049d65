#include "tenon/caches.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "backend/thread_memory.hpp"
#include "kernels/dnnl/primitive_cache.hpp"
#include "passes/kernel_cache.hpp"

namespace tenon {
namespace {

namespace primitive_cache = kernels::onednn::primitive_cache;
using passes::KernelCache;

struct PartitionCaches {
  std::atomic<size_t> limit = size_t{256} << 20U;
  std::mutex mutex;
  std::vector<PartitionCache*> all;
};

PartitionCaches& partition_caches() {
  static auto* const caches = new PartitionCaches;  // Clients call in from static destructors too.
  return *caches;
}

void trim_to(const CacheSizes& sizes) {
  {
    const std::scoped_lock lock(partition_caches().mutex);
    for (PartitionCache* cache : partition_caches().all) cache->trim_to(sizes.partitions);
  }
  KernelCache::shared().trim_to(sizes.kernels);
  primitive_cache::trim_to(sizes.primitives);
  ThreadMemory::trim_idle_to(sizes.scratch);
}

}  // namespace

CacheSizes cache_usage() {
  CacheSizes usage{.kernels = KernelCache::shared().bytes(),
                   .primitives = primitive_cache::bytes(),
                   .scratch = ThreadMemory::total_bytes()};
  const std::scoped_lock lock(partition_caches().mutex);
  for (const PartitionCache* cache : partition_caches().all) usage.partitions += cache->bytes();
  return usage;
}

CacheSizes cache_limits() {
  return {KernelCache::shared().limit, primitive_cache::limit, partition_caches().limit,
          ThreadMemory::limit};
}

void set_cache_limits(const CacheSizes& limits) {
  KernelCache::shared().limit = limits.kernels;
  primitive_cache::limit = limits.primitives;
  partition_caches().limit = limits.partitions;
  ThreadMemory::limit = limits.scratch;
  trim_to(limits);
}

void clear_caches() {
  trim_to({});
#ifdef __GLIBC__
  malloc_trim(0);  // Or the freed pages would stay resident.
#endif
}

size_t estimated_bytes(const CompiledPartition& code) {
  size_t bytes = passes::bytes_of_operand * (code.inputs().size() + code.outputs().size());
  for (const KernelInfo& kernel : code.kernels())
    bytes += passes::allowance_for(kernel.implementation);
  return bytes;
}

void add_partition_cache(PartitionCache& cache) {
  const std::scoped_lock lock(partition_caches().mutex);
  partition_caches().all.push_back(&cache);
}

}  // namespace tenon
