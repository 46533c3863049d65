#pragma once

#include <span>
#include <string_view>

#include "tenon/graph.hpp"

// The graphs that Tenon is timed on, spelled as a framework would hand them over.
namespace tenon::benchmarks {

struct Workload {
  std::string_view name;
  Graph (*build)();
};

std::span<const Workload> workloads();

}  // namespace tenon::benchmarks
