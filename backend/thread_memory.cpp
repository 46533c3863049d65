#include "backend/thread_memory.hpp"

#include <unordered_set>

namespace tenon {
namespace {

struct Threads {
  std::atomic<size_t> bytes = 0;
  std::mutex mutex;
  std::unordered_set<ThreadMemory*> all;
};

Threads& threads() {
  static auto* const threads = new Threads;  // Threads may end after static destructors have run.
  return *threads;
}

}  // namespace

ThreadMemory::ThreadMemory() {
  const std::scoped_lock lock(threads().mutex);
  threads().all.insert(this);
}

ThreadMemory::~ThreadMemory() {
  const std::scoped_lock lock(threads().mutex);
  threads().all.erase(this);
  trim_to(0);
}

ThreadMemory& ThreadMemory::own() {
  thread_local ThreadMemory memory;
  return memory;
}

size_t ThreadMemory::total_bytes() { return threads().bytes; }

void ThreadMemory::trim_idle_to(size_t bytes) {
  const std::scoped_lock lock(threads().mutex);
  for (ThreadMemory* memory : threads().all)
    if (const std::unique_lock idle(memory->in_use_, std::try_to_lock); idle)
      memory->trim_to(bytes);
}

void ThreadMemory::unlock() {
  trim_to(limit);
  in_use_.unlock();
}

std::byte* ThreadMemory::reserve(size_t bytes) {
  if (bytes > buffer_.size()) {
    trim_to(0);
    buffer_ = Buffer(bytes);
    threads().bytes += bytes;
  }
  return buffer_.data();
}

void ThreadMemory::trim_to(size_t bytes) {
  if (buffer_.size() <= bytes) return;
  threads().bytes -= buffer_.size();
  buffer_ = {};
}

}  // namespace tenon
