#pragma once

#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

/// One layer in each of the arithmetics that a matmul has, and the other ops on s16.
std::vector<Workload> integer_products();

}  // namespace tenon::benchmarks
