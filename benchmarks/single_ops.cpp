#include <vector>

#include "benchmarks/convolutions.hpp"
#include "benchmarks/image_ops.hpp"
#include "benchmarks/integer_products.hpp"
#include "benchmarks/recurrent.hpp"
#include "benchmarks/workloads.hpp"

namespace tenon::benchmarks {

std::vector<Workload> single_ops() {
  std::vector<Workload> all;
  // Padded, depthwise and quantised convolutions.
  all.append_range(convolutions());

  // Integer and hybrid products.
  all.append_range(integer_products());

  // Recurrent layers.
  all.append_range(recurrent_layers());

  // Other ops on images.
  all.append_range(image_ops());

  return all;
}

}  // namespace tenon::benchmarks
