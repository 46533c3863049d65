#pragma once

#include <atomic>
#include <mutex>

#include "backend/buffer.hpp"

namespace tenon {

/// Scratch that all the executions of one thread share, which keeps it warm from one to the next.
/// An execution holds it as a lock. Between executions, any thread may free it.
class ThreadMemory {
 public:
  /// The most that each thread keeps after an execution.
  static inline std::atomic<size_t> limit = size_t{1} << 30U;

  static ThreadMemory& own();
  static size_t total_bytes();
  /// Frees the memory of each thread that has more than this, and is not using it.
  static void trim_idle_to(size_t bytes);

  ThreadMemory(const ThreadMemory&) = delete;
  ThreadMemory& operator=(const ThreadMemory&) = delete;

  void lock() { in_use_.lock(); }
  void unlock();
  /// Needs the lock. Growing loses the contents.
  std::byte* reserve(size_t bytes);

 private:
  ThreadMemory();
  ~ThreadMemory();
  void trim_to(size_t bytes);

  std::mutex in_use_;
  Buffer buffer_;
};

}  // namespace tenon
