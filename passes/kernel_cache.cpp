#include "passes/kernel_cache.hpp"

namespace tenon::passes {

KernelCache& KernelCache::shared() {
  // Never destroyed: oneDNN's own statics may be gone by then.
  static auto* const cache = new KernelCache;
  return *cache;
}

KernelCache::Choice KernelCache::find_or_add(const std::string& key,
                                             const std::function<kernels::Choice()>& choose) {
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }
  lock.unlock();  // Other threads may compile meanwhile.
  Choice choice = std::make_shared<kernels::Choice>(choose());
  lock.lock();
  if (index_.contains(key)) return choice;
  entries_.emplace_front(key, choice);
  index_.emplace(entries_.front().first, entries_.begin());
  if (entries_.size() > capacity) {
    index_.erase(entries_.back().first);
    entries_.pop_back();
  }
  return choice;
}

}  // namespace tenon::passes
