#pragma once

#include <vector>

#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

std::vector<Workload> recurrent_layers();

}  // namespace tenon::benchmarks
