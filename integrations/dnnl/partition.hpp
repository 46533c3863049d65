#pragma once

#include <memory>
#include <string>
#include <vector>

#include "integrations/dnnl/constant_cache.hpp"
#include "integrations/dnnl/logical_tensor.hpp"
#include "tenon/partition.hpp"

namespace tenon::drop_in {

/// What a graph hands down to its partitions.
struct Conditions {
  dnnl_engine_kind_t engine_kind;
  FpMath fpmath;
  bool fpmath_applies_to_int = false;
  std::string options = {};  ///< TENON_OPTIONS, as it was when the graph was partitioned.

  Graph empty_graph() const;
  bool operator==(const Conditions&) const = default;
};

/// A partition, with its ports as oneDNN Graph lists them.
struct ClientPartition {
  bool supported() const { return ours.supported() && conditions.engine_kind == dnnl_cpu; }

  size_t id;
  Partition ours;
  Conditions conditions;
  std::vector<Description> inputs = {};  ///< Once for each use.
  std::vector<Description> outputs = {};
  std::shared_ptr<WeightSets> weight_sets = std::make_shared<WeightSets>();
};

}  // namespace tenon::drop_in

struct dnnl_graph_partition {
  std::shared_ptr<const tenon::drop_in::ClientPartition> shared;
};
