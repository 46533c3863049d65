#pragma once

#include <cstdint>

// Tenon's threads are OpenMP's, which oneDNN's primitives run on too.
namespace tenon {

/// The threads that a parallel region started here would get.
int available_threads();

/// While it lives, regions started by this thread get exactly `threads()`, which is at most the
/// number asked for. Some oneDNN kernels are wrong if OpenMP grants fewer than it promised.
class ThreadScope {
 public:
  explicit ThreadScope(int most);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

  int threads() const { return threads_; }

 private:
  int threads_;
  int saved_threads_;
  bool saved_dynamic_;
};

/// Whether work of this many simple operations on elements takes well longer than a fork.
constexpr bool worth_threads(double operations) { return operations >= 32768; }

namespace detail {
using RangeFunction = void (*)(const void* body, std::int64_t begin, std::int64_t end, int thread);
void fork(int threads, std::int64_t tasks, RangeFunction function, const void* body);
}  // namespace detail

/// Calls `body(task, thread)` for each task, with `thread` below `threads` and `tasks`. Each thread
/// takes one run of consecutive tasks, so that consecutive kernels find their data in the same
/// core's cache. If bodies throw, one of their exceptions reaches the caller.
template <class Body>
void parallel_for(int threads, std::int64_t tasks, const Body& body) {
  const auto run = [](const void* erased, std::int64_t begin, std::int64_t end, int thread) {
    for (std::int64_t task = begin; task < end; ++task)
      (*static_cast<const Body*>(erased))(task, thread);
  };
  if (threads > 1 && tasks > 1)
    detail::fork(threads, tasks, run, &body);
  else
    run(&body, 0, tasks, 0);
}

}  // namespace tenon
