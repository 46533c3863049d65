#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kernels/table.hpp"

namespace tenon::passes {

/// The kernels of the most recent problems in this process. A repeated layer, or a new shape of a
/// partition, builds only the kernels whose problems are new.
class KernelCache {
 public:
  using Choice = std::shared_ptr<const kernels::Choice>;
  static constexpr size_t capacity = 512;

  static KernelCache& shared();
  /// `key` must hold all that `choose` depends on.
  Choice find_or_add(const std::string& key, const std::function<kernels::Choice()>& choose);

 private:
  using Entries = std::list<std::pair<std::string, Choice>>;

  std::mutex mutex_;
  Entries entries_;  ///< The most recently used first.
  std::unordered_map<std::string_view, Entries::iterator> index_;
};

}  // namespace tenon::passes
