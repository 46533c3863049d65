#include "backend/constant_store.hpp"

#include <algorithm>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

// The calls that `wanted` picks, and those behind them whose results are not kept, in order.
std::vector<size_t> calls_needed(const Executable& executable, const auto& wanted) {
  std::vector<bool> needed(executable.hoisted.size());
  std::vector<size_t> calls;
  for (size_t i = needed.size(); i-- > 0;) {
    if (!(executable.hoisted[i].is_kept() ? wanted(i) : needed[i])) continue;
    calls.push_back(i);
    for (const HoistedCall::Source& source : executable.hoisted[i].sources)
      if (!source.is_port) needed[source.index] = true;
  }
  std::ranges::reverse(calls);
  return calls;
}

size_t kept_bytes(const Executable& executable, const std::vector<size_t>& calls) {
  size_t bytes = 0;
  for (const size_t index : calls) bytes += executable.hoisted[index].kept_bytes;
  return bytes;
}

std::shared_ptr<std::byte> shared_buffer(size_t bytes) {
  const auto buffer = std::make_shared<Buffer>(bytes);
  return {buffer, buffer->data()};
}

}  // namespace

void ConstantStore::bind(Id tensor, const void* data, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  forget(std::exchange(tensors_[tensor], {next_serial_++, data, bytes}).serial);
}

void ConstantStore::unbind(Id tensor) {
  const std::scoped_lock lock(mutex_);
  if (const auto old = tensors_.extract(tensor)) forget(old.mapped().serial);
}

// Drops all that was made from the tensor with this serial.
void ConstantStore::forget(Serial tensor) {
  bindings_.clear();
  if (tensor == 0) return;
  // Sources come first, so one pass marks all that is stale, and needs no memory to do it.
  const auto is_stale = [&](Serial source) {
    const auto result = results_.find(source);
    return source == tensor || (result != results_.end() && result->second.key.empty());
  };
  for (auto& [serial, result] : results_) {
    if (std::ranges::none_of(result.sources, is_stale)) continue;
    serials_.erase(result.key);
    result.key.clear();
  }
  std::erase_if(results_, [](const auto& entry) { return entry.second.key.empty(); });
}

std::shared_ptr<const ConstantStore::Binding> ConstantStore::binding_for(
    const std::shared_ptr<const Executable>& executable, std::span<void* const> passed) {
  const std::scoped_lock lock(mutex_);
  // An expired entry belongs to an earlier executable at the same address.
  const auto known = bindings_.find(executable.get());
  if (known != bindings_.end() && !known->second->executable.expired() &&
      std::ranges::equal(known->second->passed, passed,
                         [](bool was, const void* is) { return was == (is != nullptr); }))
    return known->second;

  auto binding = std::make_shared<Binding>();
  binding->executable = executable;
  std::vector<Serial> ports(passed.size(), 0);
  for (size_t i = 0; i < passed.size(); ++i) {
    binding->passed.push_back(passed[i] != nullptr);
    const auto bound = tensors_.find(executable->constant_names[i]);
    if (passed[i] != nullptr || bound == tensors_.end() || bound->second.data == nullptr) continue;
    if (const LogicalTensor& port = executable->inputs[i]; bound->second.bytes < port.bytes())
      fail(Status::invalid_argument, "constant ", port.id, " is ", to_string(port), " and needs ",
           port.bytes(), " bytes, but has ", bound->second.bytes);
    ports[i] = bound->second.serial;
    binding->addresses.emplace_back(Executable::input_base(i),
                                    const_cast<void*>(bound->second.data));
  }

  const std::vector<Result*> results = identify(executable, ports);
  make_missing(*executable, results, *binding);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == nullptr || !executable->hoisted[i].is_kept()) continue;
    binding->addresses.emplace_back(executable->hoisted[i].kept_base, results[i]->data.get());
    binding->memory.push_back(results[i]->data);
  }
  binding->fresh_calls = calls_needed(*executable, [&](size_t i) { return results[i] == nullptr; });
  binding->fresh_bytes = kept_bytes(*executable, binding->fresh_calls);

  forget_dead_executables();
  return bindings_[executable.get()] = std::move(binding);
}

// The store's entry for each hoisted call, or null for one that reads an unbound port.
std::vector<ConstantStore::Result*> ConstantStore::identify(
    const std::shared_ptr<const Executable>& executable, const std::vector<Serial>& ports) {
  std::vector<Serial> serials;
  std::vector<Result*> results;
  for (const HoistedCall& hoisted : executable->hoisted) {
    std::vector<Serial> sources;
    for (const auto [is_port, index] : hoisted.sources)
      sources.push_back(is_port ? ports[index] : serials[index]);
    Serial serial = 0;
    if (!std::ranges::contains(sources, 0)) {
      std::string key = cat(sources, hoisted.signature);
      if (const auto known = serials_.find(key); known != serials_.end()) {
        serial = known->second;
      } else {
        serial = next_serial_++;
        // It joins the results only once its key is known, as either may run out of memory.
        std::map<Serial, Result> fresh;
        serials_.emplace((fresh[serial] = {std::move(key), std::move(sources)}).key, serial);
        results_.merge(fresh);
      }
      auto& users = results_.at(serial).users;
      std::erase_if(users,
                    [&](const auto& user) { return user.expired() || user.lock() == executable; });
      users.push_back(executable);
    }
    serials.push_back(serial);
    results.push_back(serial == 0 ? nullptr : &results_.at(serial));
  }
  return results;
}

void ConstantStore::make_missing(const Executable& executable, const std::vector<Result*>& results,
                                 const Binding& binding) {
  const std::vector<size_t> calls = calls_needed(
      executable, [&](size_t i) { return results[i] != nullptr && !results[i]->data; });
  if (calls.empty()) return;

  // One allocation, so that small results share huge pages and lie in the order of their use.
  const size_t bytes = kept_bytes(executable, calls);
  const std::shared_ptr<std::byte> slab = allocate_ ? allocate_(bytes) : shared_buffer(bytes);
  if (!slab && bytes > 0)
    fail(Status::out_of_memory, "out of memory: the allocator has no ", bytes,
         " bytes for packed constants");
  const Buffer staging(executable.staging_bytes);
  std::vector<void*> bases(executable.base_count);
  std::vector<void*> pointers(executable.most_tensors);
  bases[Executable::staging_base] = staging.data();
  for (const auto& [base, address] : binding.addresses) bases[base] = address;
  for (size_t i = 0; i < results.size(); ++i)
    if (results[i] != nullptr && executable.hoisted[i].is_kept())
      bases[executable.hoisted[i].kept_base] = results[i]->data.get();

  const ThreadScope scope(executable.threads);
  std::byte* next = slab.get();
  for (const size_t index : calls) {
    const HoistedCall& hoisted = executable.hoisted[index];
    if (hoisted.is_kept()) bases[hoisted.kept_base] = next;
    hoisted.call.run(bases, pointers.data(), scope.threads());
    if (!hoisted.is_kept()) continue;
    results[index]->data = {slab, std::exchange(next, next + hoisted.kept_bytes)};
    results[index]->bytes = hoisted.kept_bytes;
  }
}

void ConstantStore::forget_dead_executables() {
  if (bindings_.size() < next_cleanup_) return;
  std::erase_if(bindings_, [](const auto& entry) { return entry.second->executable.expired(); });
  // Some results depend on a shape, and would otherwise pile up as shapes come and go.
  std::erase_if(results_, [&](const auto& entry) {
    const Result& result = entry.second;
    const bool unused =
        std::ranges::all_of(result.users, &std::weak_ptr<const Executable>::expired);
    if (unused) serials_.erase(result.key);
    return unused;
  });
  next_cleanup_ = (2 * bindings_.size()) + 16;
}

void ConstantStore::allocate_with(Allocate allocate) {
  const std::scoped_lock lock(mutex_);
  allocate_ = std::move(allocate);
}

size_t ConstantStore::packed_bytes() const {
  const std::scoped_lock lock(mutex_);
  size_t bytes = 0;
  for (const auto& [serial, result] : results_) bytes += result.bytes;
  return bytes;
}

void ConstantStore::clear_packed() {
  const std::scoped_lock lock(mutex_);
  bindings_.clear();
  serials_.clear();
  results_.clear();
}

}  // namespace tenon
