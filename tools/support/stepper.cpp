#include "tools/support/stepper.hpp"

#include <algorithm>

#include "backend/import.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"

namespace tenon::tools {

reference::Array Stepper::Step::load(size_t tensor) const {
  const ir::Value& value = tensor < call->input_count
                               ? graph->input_of(*node, tensor)
                               : graph->output_of(*node, tensor - call->input_count);
  const auto [base, offset] = call->tensors[tensor];
  return reference::load(static_cast<std::byte*>(bases[base]) + offset, value.type, value.shape,
                         *value.strides);
}

Stepper::Stepper(const Graph& graph, std::span<const Partition> partitions, const Tensors& inputs,
                 const Options& options, std::span<const passes::Pass> pipeline) {
  for (const Partition& partition : partitions) {
    if (!partition.supported()) continue;
    std::vector<LogicalTensor> ports;
    std::vector<void*> bases(Executable::input_base(0));
    for (const LogicalTensor& port : partition.inputs()) {
      const Tensor& tensor = inputs.contains(port.id) ? inputs.at(port.id) : results_.at(port.id);
      ports.push_back(tensor.description);
      bases.push_back(tensor.memory.data());
    }
    Part& part = parts_.emplace_back(
        Part{{ir::import_ops(partition.ops(), ports, partition.outputs()), options, graph.fpmath},
             std::move(bases)});
    passes::compile(part.compilation, pipeline);
    const Executable& code = part.compilation.executable;
    for (const LogicalTensor& output : code.outputs)
      part.bases.push_back(results_.emplace(output.id, output).first->second.memory.data());
    arena_.reserve(code.arena_bytes);
    staging_.reserve(code.staging_bytes);
    pointers_.resize(std::max(pointers_.size(), code.most_tensors));
  }
  // NaN, so that a kernel which reads what it has not written shows.
  std::fill_n(arena_.data(), arena_.size(), std::byte{0xff});
  for (Part& part : parts_) add_steps(part);
}

void Stepper::add_steps(Part& part) {
  const ir::Graph& graph = part.compilation.graph;
  const Executable& code = part.compilation.executable;
  part.bases.resize(code.base_count);
  part.bases[Executable::arena_base] = arena_.data();
  part.bases[Executable::staging_base] = staging_.data();
  for (const HoistedCall& hoisted : code.hoisted)
    if (hoisted.is_kept())
      part.bases[hoisted.kept_base] = kept_.emplace_back(hoisted.kept_bytes).data();

  auto next_hoisted = code.hoisted.begin();
  auto next_call = code.calls.begin();
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (ir::is_view(node.op)) continue;
    const Call& call = node.hoisted ? (next_hoisted++)->call : *next_call++;
    steps_.push_back(
        {&graph, &node, &call, part.compilation.kernels.at(id)->name, part.bases, code.threads});
  }
}

void Stepper::run(const Step& step) {
  const ThreadScope scope(step.threads);
  step.call->run(step.bases, pointers_.data(), scope.threads());
}

std::vector<std::string> origin_names(const Graph& graph, const ir::Node& node) {
  std::vector<std::string> names;
  for (const Op& op : graph.ops())
    if (std::ranges::count(node.origins, op.id) != 0)
      names.push_back(op.name.empty() ? cat(op.kind, "#", op.id) : op.name);
  return names;
}

}  // namespace tenon::tools
