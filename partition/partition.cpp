#include "backend/import.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "partition/state.hpp"
#include "passes/passes.hpp"

namespace tenon {
namespace {

struct Ports {
  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
};

// The partition's ports, with the caller's descriptions in the place of the graph's.
Ports choose_ports(const Partition::State& partition, const std::vector<LogicalTensor>& given) {
  std::unordered_map<Id, const LogicalTensor*> unused;
  for (const LogicalTensor& tensor : given)
    if (*unused.emplace(tensor.id, &tensor).first->second != tensor)
      fail(Status::invalid_argument, "tensor ", tensor.id, " is given twice, differently");
  const auto replace = [&](LogicalTensor& port) {
    const auto entry = unused.extract(port.id);
    if (entry.empty()) return false;
    if (entry.mapped()->type != port.type)
      fail(Status::invalid_argument, "expected tensor ", port.id, " to be ", port.type,
           " as in the graph, found ", entry.mapped()->type);
    port = *entry.mapped();
    return true;
  };

  Ports ports{partition.inputs, partition.outputs};
  bool reshaped = false;
  for (size_t i = 0; i < ports.inputs.size(); ++i)
    reshaped |= replace(ports.inputs[i]) && ports.inputs[i].shape &&
                !admits(partition.inputs[i], *ports.inputs[i].shape);
  std::vector<size_t> outdated;
  for (size_t i = 0; i < ports.outputs.size(); ++i)
    if (!replace(ports.outputs[i]) && reshaped) outdated.push_back(i);
  if (!unused.empty())
    fail(Status::invalid_argument, "tensor ", unused.begin()->first,
         " is no port of this partition");
  if (outdated.empty()) return ports;

  std::vector<LogicalTensor> unknown;
  for (const size_t i : outdated) unknown.push_back({ports.outputs[i].id, ports.outputs[i].type});
  const ir::Graph inferred = ir::import_ops(partition.ops, ports.inputs, unknown);
  for (size_t i = 0; i < outdated.size(); ++i) {
    LogicalTensor& output = ports.outputs[outdated[i]];
    const Dims& shape = inferred.value(inferred.outputs()[i].value).shape;
    if (output.shape != shape) output = {output.id, output.type, shape, dense_strides(shape)};
  }
  return ports;
}

CompiledPartition wrap(passes::Compilation& compilation) {
  auto state = std::make_shared<CompiledPartition::State>();
  const Executable& code = compilation.executable;
  for (const auto* side : {&code.inputs, &code.outputs})
    for (const LogicalTensor& port : *side) state->ports.emplace(port.id, state->ports.size());
  for (const auto& [input, output] : code.in_place)
    state->in_place_pairs.push_back({code.inputs[input].id, code.outputs[output].id});
  for (const ir::NodeId id : compilation.graph.schedule()) {
    const ir::Node& node = compilation.graph.node(id);
    if (ir::is_view(node.op)) continue;
    state->kernels.push_back({std::string(ir::name_of(node.op)),
                              compilation.kernels.at(id)->kernel->traits().implementation,
                              node.origins, node.hoisted});
  }
  state->executable = std::make_shared<Executable>(std::move(compilation.executable));
  return CompiledPartition(std::move(state));
}

}  // namespace

const std::string& Partition::why_unsupported() const { return state_->why_unsupported; }
const std::string& Partition::pattern() const { return state_->pattern; }
const std::vector<Op>& Partition::ops() const { return state_->ops; }
const std::vector<LogicalTensor>& Partition::inputs() const { return state_->inputs; }
const std::vector<LogicalTensor>& Partition::outputs() const { return state_->outputs; }

CompiledPartition Partition::compile(const std::vector<LogicalTensor>& ports) const {
  if (!supported()) fail(Status::unsupported, "cannot compile this partition: ", why_unsupported());
  try {
    const auto [inputs, outputs] = choose_ports(*state_, ports);
    passes::Compilation compilation(ir::import_ops(state_->ops, inputs, outputs), state_->options,
                                    state_->fpmath);
    passes::compile(compilation);
    return wrap(compilation);
  } catch (const std::bad_alloc&) {
    fail(Status::out_of_memory, "out of memory while compiling");
  }
}

}  // namespace tenon
