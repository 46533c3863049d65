#include "tests/support/thread_count.hpp"

#include <omp.h>

namespace tenon::test {

ThreadCount::ThreadCount(int count) : saved_(omp_get_max_threads()) { omp_set_num_threads(count); }
ThreadCount::~ThreadCount() { omp_set_num_threads(saved_); }

}  // namespace tenon::test
