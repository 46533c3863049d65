#pragma once

#include <memory>
#include <vector>

#include "integrations/dnnl/partition.hpp"

namespace tenon::drop_in {

/// The code for these ports: the inputs and then the outputs, in Tenon's order. It comes from the
/// compiled partition cache if an equal partition has left it there, as code holds no weights.
CompiledPartition code_for(const ClientPartition& partition,
                           const std::vector<LogicalTensor>& ports);

}  // namespace tenon::drop_in
