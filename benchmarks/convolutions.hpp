#pragma once

#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

/// Padded, depthwise and quantised convolutions.
std::vector<Workload> convolutions();

}  // namespace tenon::benchmarks
