#pragma once

#include <memory>
#include <span>

#include "backend/constant_store.hpp"
#include "backend/executable.hpp"

namespace tenon {

/// One execution. It works in memory that belongs to the calling thread and is reused, so only a
/// thread's first executions allocate.
class Execution {
 public:
  explicit Execution(const std::shared_ptr<const Executable>& executable);

  /// The address of each input and then each output. All are null to begin with.
  std::span<void*> ports() const;
  /// Fills in the inputs that are null from `constants`, where it binds them.
  void take_constants(ConstantStore& constants);
  /// Needs `take_constants` first. With a null arena, uses the thread's own.
  void run(std::byte* arena) const;

 private:
  const std::shared_ptr<const Executable>& executable_;
  std::span<void*> bases_;
  std::shared_ptr<const ConstantStore::Binding> binding_;
};

}  // namespace tenon
