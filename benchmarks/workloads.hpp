#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tenon/graph.hpp"

// The graphs that Tenon is timed on, spelled as a framework would hand them over.
namespace tenon::benchmarks {

struct Workload {
  std::string_view name;
  Graph (*build)();
};

/// Whole models and their largest parts, which the published figures are about.
std::span<const Workload> workloads();
/// Ops that oneDNN Graph lacks, each at a size that models use it at.
std::vector<Workload> single_ops();

}  // namespace tenon::benchmarks
