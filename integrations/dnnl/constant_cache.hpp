#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "integrations/dnnl/allocator.hpp"
#include "tenon/compiled_partition.hpp"

/// oneDNN Graph's "constant tensor cache", which knows constants by their addresses.
namespace tenon::drop_in {

bool caches_constants();

using Addresses = std::vector<std::pair<Id, const void*>>;

/// A partition's constants at one set of addresses, and their packed forms.
struct WeightSet {
  enum class State : std::uint8_t {
    kept,
    refused,  ///< The cache had no room, so the constants are read afresh.
    flushed,  ///< A setting has changed, and the next execution starts a new set.
  };

  WeightSet(Addresses addresses, const dnnl_graph_allocator& allocator);
  WeightSet(const WeightSet&) = delete;
  WeightSet& operator=(const WeightSet&) = delete;
  ~WeightSet();

  /// Gives up the packed forms if they have taken the cache past its capacity.
  void respect_capacity();

  const Addresses addresses;
  const dnnl_graph_allocator allocator;
  Constants constants;
  std::atomic<State> state = State::kept;
};

/// The sets that the compiled shapes of one partition hold. Thread-safe.
class WeightSets {
 public:
  std::shared_ptr<WeightSet> find_or_add(Addresses addresses,
                                         const dnnl_graph_allocator& allocator);

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<WeightSet>> sets_;
};

}  // namespace tenon::drop_in
