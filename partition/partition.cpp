#include <unordered_set>

#include "backend/import.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "partition/dump.hpp"
#include "partition/out_of_memory.hpp"
#include "partition/state.hpp"
#include "partition/verbose.hpp"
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

// The ports, and the shapes that the ops' results have with them.
std::vector<LogicalTensor> all_tensors(const std::vector<Op>& ops, const Ports& ports,
                                       const ir::Graph& imported) {
  std::vector<LogicalTensor> tensors = ports.inputs;
  tensors.append_range(ports.outputs);
  for (ir::NodeId id = 0; id < std::ssize(ops); ++id) {
    for (size_t i = 0; i < ops[id].outputs.size(); ++i) {
      const ir::Value& value = imported.output_of(imported.node(id), i);
      tensors.push_back({ops[id].outputs[i].id, value.type, value.shape});
    }
  }
  return tensors;
}

std::shared_ptr<CompiledPartition::State> describe(const passes::Compilation& compilation) {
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
  return state;
}

}  // namespace

const std::string& Partition::why_unsupported() const { return state_->why_unsupported; }
const std::string& Partition::pattern() const { return state_->pattern; }
const std::vector<Op>& Partition::ops() const { return state_->ops; }
const std::vector<LogicalTensor>& Partition::inputs() const { return state_->inputs; }
const std::vector<LogicalTensor>& Partition::outputs() const { return state_->outputs; }

Partition Partition::with_attributes(const std::map<Id, Attributes>& changes) const try {
  if (changes.empty()) return *this;
  auto state = std::make_shared<State>(*state_);
  std::map<Id, Attributes> unused = changes;
  for (Op& op : state->ops) {
    const auto change = unused.extract(op.id);
    if (change.empty()) continue;
    for (const auto& [name, value] : change.mapped()) op.attributes.set({name, value});
    op = validated(std::move(op));
  }
  if (!unused.empty())
    fail(Status::invalid_argument, "op ", unused.begin()->first, " is not in this partition");
  return Partition(std::move(state));
} catch (...) {
  rethrow_while("changing attributes");
}

Graph Partition::as_graph(const std::vector<LogicalTensor>& tensors) const try {
  std::unordered_map<Id, LogicalTensor> known;
  for (const auto* source : {&tensors, &inputs()})
    for (const LogicalTensor& tensor : *source) known.emplace(tensor.id, tensor);
  Graph graph;
  graph.fpmath = state_->fpmath;
  graph.fpmath_applies_to_int = state_->fpmath_applies_to_int;
  std::unordered_set<Id> op_ids;
  std::unordered_set<Id> used;
  for (Op op : ops()) {
    for (auto* side : {&op.inputs, &op.outputs})
      for (LogicalTensor& tensor : *side)
        tensor = known.try_emplace(tensor.id, tensor.id, tensor.type).first->second;
    for (const LogicalTensor& input : op.inputs) used.insert(input.id);
    std::erase_if(op.after, [&](Id earlier) { return !op_ids.contains(earlier); });
    op_ids.insert(op.id);
    graph.add(std::move(op));
  }
  Id end = 0;
  for (const LogicalTensor& output : outputs()) {
    if (!used.contains(output.id)) continue;
    while (!op_ids.insert(end).second) ++end;
    graph.add({end, OpKind::End, {known.at(output.id)}});
  }
  return infer_shapes(graph);
} catch (...) {
  rethrow_while("making a graph of a partition");
}

CompiledPartition Partition::compile(const std::vector<LogicalTensor>& ports) const try {
  if (!supported()) fail(Status::unsupported, "cannot compile this partition: ", why_unsupported());
  const Options& options = state_->options;
  const Clock::time_point start = Clock::now();
  const Ports chosen = choose_ports(*state_, ports);
  passes::Compilation compilation(ir::import_ops(ops(), chosen.inputs, chosen.outputs), options,
                                  state_->fpmath);
  std::filesystem::path folder;
  if (state_->dump_folder.empty()) {
    passes::compile(compilation);
  } else {
    Graph replayable = as_graph(all_tensors(ops(), chosen, compilation.graph));
    replayable.fpmath = compilation.target.fpmath;
    folder = dump_partition(replayable, state_->number, state_->dump_folder);
    compile_with_dumps(compilation, folder);
  }

  auto code = describe(compilation);
  if (options.dump_data) code->inputs_file = folder / "inputs.safetensors";
  if (options.verbose) {
    log_compile(*state_, compilation.executable, start);
    log_kernel_runs(*state_, code->kernels, compilation.executable);
  }
  code->executable = std::make_shared<Executable>(std::move(compilation.executable));
  return CompiledPartition(std::move(code));
} catch (...) {
  rethrow_while("compiling");
}

}  // namespace tenon
