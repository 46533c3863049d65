#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/executable.hpp"

namespace tenon {

/// Constant tensors, and what hoisted calls have made of them. A result is known by the bindings
/// and the recipes that led to it, so executables that need the same one share it. Thread-safe.
class ConstantStore {
 public:
  /// All that one executable takes from the store. It keeps that memory alive.
  struct Binding {
    std::vector<std::pair<size_t, void*>> addresses;  ///< By base.
    /// The hoisted calls that each execution must run, as their inputs are not in the store.
    std::vector<size_t> fresh_calls;
    size_t fresh_bytes = 0;

    std::weak_ptr<const Executable> executable;
    std::vector<bool> passed;
    std::vector<std::shared_ptr<std::byte>> memory;
  };

  /// Forgets all that was made from an earlier binding of the tensor.
  void bind(Id tensor, const void* data, size_t bytes);
  void unbind(Id tensor);
  /// Runs the hoisted calls whose results are missing. An input that is not null in `passed`
  /// counts as unbound.
  std::shared_ptr<const Binding> binding_for(const std::shared_ptr<const Executable>& executable,
                                             std::span<void* const> passed);

  using Allocate = std::function<std::shared_ptr<std::byte>(size_t bytes)>;
  void allocate_with(Allocate allocate);
  size_t packed_bytes() const;
  /// Frees the results, and keeps the bindings.
  void clear_packed();

 private:
  using Serial = std::uint64_t;

  struct Tensor {
    Serial serial;
    const void* data;
    size_t bytes;
  };
  struct Result {
    std::string key;
    std::vector<Serial> sources;
    std::shared_ptr<std::byte> data = {};  ///< Null until an execution needs it kept.
    size_t bytes = 0;
    std::vector<std::weak_ptr<const Executable>> users = {};
  };

  void forget(Serial tensor);
  std::vector<Result*> identify(const std::shared_ptr<const Executable>& executable,
                                const std::vector<Serial>& ports);
  void make_missing(const Executable& executable, const std::vector<Result*>& results,
                    const Binding& binding);
  void forget_dead_executables();

  mutable std::mutex mutex_;
  Allocate allocate_;  ///< Empty for a Buffer.
  Serial next_serial_ = 1;
  std::unordered_map<Id, Tensor> tensors_;
  std::map<Serial, Result> results_;  ///< A result's serial is above those of its sources.
  std::unordered_map<std::string_view, Serial> serials_;
  std::unordered_map<const Executable*, std::shared_ptr<const Binding>> bindings_;
  size_t next_cleanup_ = 0;
};

}  // namespace tenon
