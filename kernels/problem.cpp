#include "kernels/problem.hpp"

namespace tenon::kernels {

Problem::Problem(const ir::Graph& graph, const ir::Node& node, const Target& target)
    : op(node.op), target(target) {
  const auto layout_of = [&](ir::ValueId id) {
    const ir::Value& value = graph.value(id);
    return Layout{value.type, value.shape, value.strides.value_or(dense_strides(value.shape))};
  };
  for (const ir::ValueId id : node.inputs) {
    inputs.push_back(layout_of(id));
    constant.push_back(graph.value(id).constant);
  }
  for (const ir::ValueId id : node.outputs) outputs.push_back(layout_of(id));
}

Problem::Problem(ir::Operation op, std::vector<Layout> inputs, std::vector<Layout> outputs,
                 const Target& target)
    : op(std::move(op)),
      inputs(std::move(inputs)),
      outputs(std::move(outputs)),
      constant(this->inputs.size()),
      target(target) {}

}  // namespace tenon::kernels
