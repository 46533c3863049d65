// Turns each Dequantize that no op has absorbed into a program. Every pointwise user gets one of
// its own to fuse with, as reading the codes again costs less than writing floats.

#include "passes/passes.hpp"
#include "passes/quantization/codes.hpp"

namespace tenon::passes {
namespace {

ir::ValueId expand(ir::Rewriter& out, ir::ValueId result) {
  Codes codes(out.graph(), result);
  // An empty axis has no groups to count.
  if (codes.value.elements() == 0) return out.convert(codes.id, out[result].type);
  Dims shape = codes.value.shape;
  if (!codes.broadcasts()) {
    // Each grouped axis becomes two: the group, and the place within it.
    const Dims groups = with_rank(broadcast(out[codes.scale].shape, out[codes.zero].shape).value(),
                                  codes.value.rank());
    Dims grouped;
    shape.clear();
    for (size_t axis = 0; axis < groups.size(); ++axis) {
      const int64_t size = codes.value.shape[axis] / groups[axis];
      if (groups[axis] > 1) shape.push_back(grouped.emplace_back(groups[axis]));
      if (size == 1) continue;
      shape.push_back(size);
      grouped.push_back(1);
    }
    for (ir::ValueId* parameter : {&codes.scale, &codes.zero})
      *parameter = out.reshape(*parameter, out[*parameter].elements() == 1 ? Dims() : grouped);
  }
  ir::Formula f;
  ir::Operand real =
      dequantized(f, out.graph(), f.input(out.reshape(codes.id, shape)), codes.scale, codes.zero);
  // Fused users must see what the others read from memory, or a value less its mean is not zero.
  if (const DataType type = out[result].type; type != DataType::f32)
    real = f(type == DataType::bf16 ? ir::Fn::to_bf16 : ir::Fn::to_f16, real);
  return out.reshape(out.add(f, real, {out[result].type, shape}), out[result].shape);
}

}  // namespace

void expand_dequantize(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (node.as<ir::Dequantize>() == nullptr) continue;
    const ir::Value& result = graph.output_of(node);
    rewriter.set_origins(node.origins);
    for (const ir::NodeId user : std::set(result.users.begin(), result.users.end())) {
      if (graph.node(user).as<ir::Eltwise>() == nullptr || result.constant) continue;
      const ir::ValueId own = expand(rewriter, node.outputs[0]);
      for (size_t i = 0; i < graph.node(user).inputs.size(); ++i)
        if (graph.node(user).inputs[i] == node.outputs[0]) rewriter.set_input(user, i, own);
    }
    if (!node.erased) rewriter.replace_node(id, {expand(rewriter, node.outputs[0])});
  }
}

}  // namespace tenon::passes
