#pragma once

#include <vector>

#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

std::vector<Workload> image_ops();

}  // namespace tenon::benchmarks
