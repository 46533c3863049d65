// Converts the operands of matrix work to f32 where the CPU cannot multiply their type at speed.
// Constants are converted once, and fusion folds most other conversions into their producers.

#include "kernels/processor.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {

void widen_types(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  std::map<ir::ValueId, ir::ValueId> widened;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (ir::zero_point_of(node.op) == nullptr) continue;
    const DataType type = graph.input_of(node, 0).type;
    if (type == graph.input_of(node, 1).type &&
        kernels::multiplies_fast(type, compilation.target.isa))
      continue;
    if (bits_of(type) == 8 || type == DataType::s16)
      continue;  // Only integers get here, and every CPU has a kernel for them.
    rewriter.set_origins(node.origins);
    for (size_t i = 0; i < ir::operand_count(node.op); ++i) {
      const ir::ValueId narrow = node.inputs[i];
      if (!widened.contains(narrow)) widened[narrow] = rewriter.convert(narrow, DataType::f32);
      rewriter.set_input(id, i, widened[narrow]);
    }
  }
}

}  // namespace tenon::passes
