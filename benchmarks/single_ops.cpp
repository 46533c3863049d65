#include <vector>

#include "benchmarks/integer_products.hpp"
#include "benchmarks/convolutions.hpp"
#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

std::vector<Workload> single_ops() {
  std::vector<Workload> all;
  // Padded, depthwise and quantised convolutions.
  all.append_range(convolutions());

  // Integer and hybrid products.
  all.append_range(integer_products());

  // Recurrent layers.

  // Other ops on images.

  return all;
}

}  // namespace tenon::benchmarks
