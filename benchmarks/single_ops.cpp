#include <vector>

#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

std::vector<Workload> single_ops() {
  std::vector<Workload> all;
  // Padded, depthwise and quantised convolutions.

  // Integer and hybrid products.

  // Recurrent layers.

  // Other ops on images.

  return all;
}

}  // namespace tenon::benchmarks
