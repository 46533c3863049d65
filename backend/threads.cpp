#include "backend/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace tenon {

int available_threads() { return std::min(omp_get_max_threads(), omp_get_thread_limit()); }

ThreadScope::ThreadScope(int most)
    : threads_(omp_in_parallel() != 0 ? 1 : std::min(most, available_threads())),
      saved_threads_(omp_get_max_threads()),
      saved_dynamic_(omp_get_dynamic() != 0) {
  if (threads_ != saved_threads_) omp_set_num_threads(threads_);
  if (saved_dynamic_) omp_set_dynamic(0);
}

ThreadScope::~ThreadScope() {
  if (threads_ != saved_threads_) omp_set_num_threads(saved_threads_);
  if (saved_dynamic_) omp_set_dynamic(1);
}

void detail::fork(int threads, std::int64_t tasks, RangeFunction function, const void* body) {
  // An exception that left the region would end the process.
  std::exception_ptr failure;
  std::atomic_flag failed;
  // Always the whole team, even for fewer tasks: changing its size makes OpenMP end threads.
#pragma omp parallel num_threads(threads)
  {
    const int thread = omp_get_thread_num();
    const std::int64_t team = std::min<std::int64_t>(omp_get_num_threads(), tasks);
    try {
      if (thread < team) function(body, tasks * thread / team, tasks * (thread + 1) / team, thread);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tenon
