#pragma once

#include <functional>
#include <vector>

#include "backend/graph.hpp"
#include "kernels/reference/array.hpp"

namespace tenon::reference {

/// One op, spec or internal. Each result is rounded to its type.
std::vector<Array> evaluate(const ir::Operation& op, const Arrays& inputs,
                            const std::vector<ir::TensorType>& outputs);

/// Is shown each node, with its results.
using Observer = std::function<void(const ir::Node&, const std::vector<Array>&)>;

/// A whole graph, from one array for each input port to one for each output port.
std::vector<Array> evaluate(const ir::Graph& graph, std::vector<Array> inputs,
                            const Observer& observe = {});

}  // namespace tenon::reference
