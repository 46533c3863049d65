#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kernels/table.hpp"

namespace tenon::passes {

inline constexpr size_t bytes_of_operand = 512;
/// For a kernel with this implementation, apart from its operands and packers.
size_t allowance_for(std::string_view implementation);
/// The memory that a node's kernel holds, with its packers. Kernels do not know it, so this adds up
/// allowances for what makes one large.
size_t estimated_bytes(const Kernel& kernel, const ir::Graph& graph, const ir::Node& node);

/// The kernels of the most recent problems in this process. A repeated layer, or a new shape of a
/// partition, builds only the kernels whose problems are new.
class KernelCache {
 public:
  using Choice = std::shared_ptr<const kernels::Choice>;
  /// Small kernels are quick to make again, so there is no gain in filling the limit with them.
  static constexpr size_t most_entries = 512;

  static KernelCache& shared();
  /// Null if there is none. `key` must hold all that the choice depends on.
  Choice find(const std::string& key);
  void add(const std::string& key, Choice choice, size_t bytes);

  size_t bytes() const;
  void trim_to(size_t bytes);

  std::atomic<size_t> limit = size_t{128} << 20U;

 private:
  struct Entry {
    std::string key;
    Choice choice;
    size_t bytes;
  };
  void evict(size_t bytes);

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  ///< The most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace tenon::passes
