#include "backend/executor.hpp"

#include <algorithm>

#include "backend/thread_memory.hpp"
#include "backend/threads.hpp"

namespace tenon {

void Call::run(std::span<void* const> bases, void** pointers, int threads) const {
  const auto address = [&](Location at) {
    return static_cast<std::byte*>(bases[at.base]) + at.offset;
  };
  std::ranges::transform(tensors, pointers, address);
  const std::span<void* const> all(pointers, tensors.size());
  kernel->run({all.first(input_count), all.subspan(input_count), address(scratchpad), threads});
}

Execution::Execution(const std::shared_ptr<const Executable>& executable)
    : executable_(executable) {
  thread_local std::vector<void*> addresses;
  addresses.assign(executable->base_count + executable->most_tensors, nullptr);
  bases_ = std::span(addresses).first(executable->base_count);
}

std::span<void*> Execution::ports() const {
  return bases_.subspan(Executable::input_base(0),
                        executable_->inputs.size() + executable_->outputs.size());
}

void Execution::take_constants(ConstantStore& constants) {
  binding_ = constants.binding_for(executable_, ports().first(executable_->inputs.size()));
  for (const auto& [base, address] : binding_->addresses) bases_[base] = address;
}

void Execution::run(std::byte* arena) const {
  const Executable& code = *executable_;
  const ThreadScope scope(code.threads);
  void** pointers = bases_.data() + bases_.size();
  const size_t arena_bytes = arena == nullptr ? code.arena_bytes : 0;
  const bool has_fresh = !binding_->fresh_calls.empty();
  ThreadMemory& memory = ThreadMemory::own();
  const std::scoped_lock lock(memory);
  std::byte* own =
      memory.reserve(arena_bytes + (has_fresh ? code.staging_bytes + binding_->fresh_bytes : 0));
  if (has_fresh) {
    std::byte* next = own + arena_bytes;
    bases_[Executable::staging_base] = std::exchange(next, next + code.staging_bytes);
    for (const size_t index : binding_->fresh_calls) {
      const HoistedCall& hoisted = code.hoisted[index];
      if (hoisted.is_kept())
        bases_[hoisted.kept_base] = std::exchange(next, next + hoisted.kept_bytes);
      hoisted.call.run(bases_, pointers, scope.threads());
    }
  }
  bases_[Executable::arena_base] = arena != nullptr ? arena : own;
  for (const Call& call : code.calls) call.run(bases_, pointers, scope.threads());
}

}  // namespace tenon
