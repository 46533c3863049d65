#pragma once

#include <cstddef>

#include "tenon/compiled_partition.hpp"

// What the process keeps from call to call, apart from the objects that you own. Any thread may
// call these at any time; they never change a result or invalidate an object.
namespace tenon {

/// Bytes, for each cache. Scratch is counted; code is estimated, as docs/api.md describes.
struct CacheSizes {
  std::size_t kernels = 0;     ///< Kernels, for later compiles to reuse.
  std::size_t primitives = 0;  ///< Tenon's part of oneDNN's primitive cache.
  std::size_t partitions = 0;  ///< Compiled partitions in a `PartitionCache`, as the drop-in's.
  std::size_t scratch = 0;     ///< The usage is that of all threads, and the limit is for each.

  bool operator==(const CacheSizes&) const = default;
};

TENON_API CacheSizes cache_usage();
TENON_API CacheSizes cache_limits();
/// Drops at once what is over a limit. Work that needs more still runs, and keeps nothing.
TENON_API void set_cache_limits(const CacheSizes& limits);
/// Empties every cache, but for the scratch of executions that are under way.
TENON_API void clear_caches();

/// The memory that this code keeps alive, as if it shared no kernel.
TENON_API std::size_t estimated_bytes(const CompiledPartition& code);

/// An integration's own store of compiled partitions, which the functions above then cover. As it
/// grows, it keeps itself within `cache_limits().partitions`.
class TENON_API PartitionCache {
 public:
  virtual ~PartitionCache() = default;
  virtual std::size_t bytes() const = 0;
  virtual void trim_to(std::size_t bytes) = 0;
};
/// The cache must last as long as the process.
TENON_API void add_partition_cache(PartitionCache& cache);

}  // namespace tenon
