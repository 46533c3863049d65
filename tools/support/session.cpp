#include "tools/support/session.hpp"

#include <cstring>

#include "interface/text.hpp"

namespace tenon::tools {

Graph runnable(const Graph& graph) {
  for (const Op& op : graph.ops())
    if (op.kind == OpKind::Wildcard)
      fail(Status::unsupported, to_string(op), ": only a framework can run it");
  for (const LogicalTensor& input : graph.inputs())
    if (!input.has_full_shape() || input.type == DataType::undef)
      fail(Status::invalid_argument, "input ", input.id, " needs a type and a full shape, found ",
           to_string(input));
  return infer_shapes(graph);
}

Session::Session(const Graph& graph, const Tensors& inputs, Policy policy, const Options& options) {
  for (const auto& [id, tensor] : inputs)
    if (tensor.description.property == Property::constant)
      constants_.bind({id, tensor.memory.data()});
  const auto tensor_of = [&](Id id) -> const Tensor& {
    return inputs.contains(id) ? inputs.at(id) : results_.at(id);
  };

  size_t scratch_bytes = 0;
  for (const Partition& part : partition(graph, policy, options)) {
    if (!part.supported()) continue;
    std::vector<LogicalTensor> ports;
    for (const LogicalTensor& input : part.inputs())
      ports.push_back(tensor_of(input.id).description);
    Step& step = steps_.emplace_back(part, part.compile(ports));
    for (const LogicalTensor& input : ports)
      if (input.property != Property::constant || !inputs.contains(input.id))
        step.arguments.emplace_back(input.id, tensor_of(input.id).memory.data());
    for (const LogicalTensor& output : step.code.outputs())
      step.arguments.emplace_back(output.id,
                                  results_.emplace(output.id, output).first->second.memory.data());
    scratch_bytes = std::max(scratch_bytes, step.code.scratch_bytes());
  }
  // NaN, so that a kernel which reads what it has not written shows.
  scratch_ = Buffer(scratch_bytes);
  std::memset(scratch_.data(), 0xff, scratch_.size());
}

void Session::run() {
  for (const Step& step : steps_)
    step.code.execute(step.arguments, constants_, {scratch_.data(), scratch_.size()});
}

}  // namespace tenon::tools
