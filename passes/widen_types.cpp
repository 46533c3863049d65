// Converts the operands of matrix work to f32 where the CPU cannot multiply their type at speed.
// Constants are converted once, and fusion folds most other conversions into their producers.

#include "kernels/processor.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

// Its results have the type of its operands, so they are converted back.
void widen_recurrent(ir::Rewriter& out, ir::NodeId id, Isa isa) {
  const ir::Node& node = out.graph().node(id);
  const DataType type = out[node.inputs[0]].type;
  // Only oneDNN has layers in bf16, and its ReLU swallows NaN.
  const bool stays = type == DataType::bf16 && kernels::multiplies_fast(type, isa) &&
                     node.as<ir::Recurrent>()->cell != "rnn_relu";
  if (bits_of(type) != 16 || stays) return;
  out.set_origins(node.origins);
  std::vector<ir::ValueId> inputs = node.inputs;
  for (ir::ValueId& input : inputs) input = out.convert(input, DataType::f32);
  std::vector<ir::TensorType> types = out.graph().output_types(node);
  for (ir::TensorType& result : types) result.type = DataType::f32;
  std::vector<ir::ValueId> results = out.add_node(node.op, inputs, types);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = out.convert(results[i], out[node.outputs[i]].type);
  out.replace_node(id, results);
  out.sweep();
}

}  // namespace

void widen_types(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  std::map<ir::ValueId, ir::ValueId> widened;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (node.as<ir::Recurrent>() != nullptr) widen_recurrent(rewriter, id, compilation.target.isa);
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
