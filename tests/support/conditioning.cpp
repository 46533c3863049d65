#include <cmath>

#include "kernels/reference/evaluate.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/random_graph.hpp"
#include "tools/support/check.hpp"

namespace tenon::test {
namespace {

using reference::Array;

// The reference, with each float result off by up to a rounding error or a few.
tools::Values evaluate_noisily(const Graph& graph, const tools::Tensors& inputs, unsigned seed) {
  tools::Values values;
  for (const auto& [id, input] : inputs) values[id] = input.values();
  for (const size_t index : graph.running_order()) {
    const Op& op = graph.ops()[index];
    if (op.kind == OpKind::End) continue;
    reference::Arrays operands;
    for (const LogicalTensor& input : op.inputs) operands.emplace_back(values.at(input.id));
    std::vector<ir::TensorType> types;
    for (const LogicalTensor& output : op.outputs) types.push_back({DataType::f32, *output.shape});
    std::vector<Array> results =
        reference::evaluate(ir::Spec{op.kind, op.attributes}, operands, types);
    for (size_t i = 0; i < results.size(); ++i) {
      const DataType type = op.outputs[i].type;
      const double error = type == DataType::f32 ? 0x1p-20 : bits_of(type) == 16 ? 0x1p-8 : 0;
      const Array noise = uniform(results[i].shape, -error, error, seed++);
      for (size_t at = 0; at < noise.data.size(); ++at) results[i].data[at] *= 1 + noise.data[at];
      values[op.outputs[i].id] = std::move(results[i]);
    }
  }
  return values;
}

}  // namespace

bool is_well_conditioned(const Graph& graph, const tools::Tensors& inputs) {
  const tools::Values expected = tools::reference_outputs(graph, inputs);
  for (const unsigned seed : {0, 1000, 2000})
    for (const tools::Comparison& comparison :
         tools::compare(graph, expected, evaluate_noisily(graph, inputs, seed)))
      if (!(comparison.error <= comparison.tolerance / 3)) return false;
  return true;
}

}  // namespace tenon::test
