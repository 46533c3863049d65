#include "integrations/dnnl/code_cache.hpp"

#include <omp.h>

#include <algorithm>
#include <charconv>
#include <list>
#include <mutex>

#include "integrations/dnnl/boundary.hpp"
#include "integrations/dnnl/dump.hpp"
#include "tenon/caches.hpp"

namespace tenon::drop_in {
namespace {

struct Key {
  bool operator==(const Key& other) const {
    return hash == other.hash && threads == other.threads && conditions == other.conditions &&
           ports == other.ports &&
           (&partition.ops() == &other.partition.ops() || partition.ops() == other.partition.ops());
  }

  size_t hash;
  int threads;
  Conditions conditions;
  std::vector<LogicalTensor> ports;
  Partition partition;
};

size_t hash_of(const std::vector<LogicalTensor>& ports) {
  std::string text;
  for (const LogicalTensor& port : ports) text += std::to_string(port.id) + to_string(port);
  return std::hash<std::string>()(text);
}

class CodeCache final : public PartitionCache {
 public:
  CodeCache() {
    for (const std::string& text : setting("GRAPH_COMPILED_PARTITION_CACHE_CAPACITY"))
      std::from_chars(text.data(), text.data() + text.size(), capacity_);
    add_partition_cache(*this);
  }

  std::optional<CompiledPartition> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found);
    return found->code;
  }

  void add(Key key, const CompiledPartition& code) {
    // The key keeps the partition's ops alive.
    constexpr size_t bytes_of_op = 1024;
    const size_t bytes = estimated_bytes(code) + (bytes_of_op * key.partition.ops().size());
    const size_t limit = cache_limits().partitions;
    if (bytes > limit) return;
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(std::move(key), code, bytes);
    bytes_ += bytes;
    evict(limit);
  }

  size_t bytes() const override {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

  void trim_to(size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    evict(bytes);
  }

  size_t capacity() {
    const std::scoped_lock lock(mutex_);
    return capacity_;
  }

  void set_capacity(size_t capacity) {
    const std::scoped_lock lock(mutex_);
    capacity_ = capacity;
    evict(bytes_);
  }

 private:
  struct Entry {
    Key key;
    CompiledPartition code;
    size_t bytes;
  };

  void evict(size_t bytes) {
    while (entries_.size() > capacity_ || bytes_ > bytes) {
      bytes_ -= entries_.back().bytes;
      entries_.pop_back();
    }
  }

  mutable std::mutex mutex_;
  size_t bytes_ = 0;
  size_t capacity_ = 1024;
  std::list<Entry> entries_;  // The most recently used comes first.
};

CodeCache& cache() {
  static auto* const cache = new CodeCache;  // Its primitives must not die after oneDNN's statics.
  return *cache;
}

CompiledPartition compile(const ClientPartition& client, const std::vector<LogicalTensor>& ports) {
  std::vector<LogicalTensor> described = client.ours.inputs();
  described.append_range(client.ours.outputs());
  if (std::ranges::equal(ports, described, {}, &LogicalTensor::type, &LogicalTensor::type))
    return client.ours.compile(ports);
  // oneDNN Graph lets a port change its type at compile, which to Tenon makes another graph.
  return partition(client.ours.as_graph(ports)).front().compile(ports);
}

}  // namespace

CompiledPartition code_for(const ClientPartition& partition,
                           const std::vector<LogicalTensor>& ports) {
  Key key{hash_of(ports), omp_get_max_threads(), partition.conditions, ports, partition.ours};
  if (const std::optional<CompiledPartition> known = cache().find(key)) return *known;
  dump_subgraph(partition, ports, key.hash);
  CompiledPartition code = compile(partition, ports);
  cache().add(std::move(key), code);
  return code;
}

}  // namespace tenon::drop_in

using namespace tenon::drop_in;

dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int* capacity) {
  return guarded([&] { need(capacity) = static_cast<int>(cache().capacity()); });
}

dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity) {
  return guarded([&] {
    require(capacity >= 0, "the capacity is negative");
    cache().set_capacity(capacity);
    if (capacity == 0) tenon::clear_caches();
  });
}
