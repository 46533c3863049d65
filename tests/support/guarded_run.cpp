#include "tests/support/guarded_run.hpp"

#include <algorithm>
#include <set>

#include "interface/text.hpp"
#include "kernels/reference/evaluate.hpp"
#include "tests/support/guarded.hpp"

namespace tenon::test {
namespace {

using Memory = std::map<Id, GuardedTensor>;

std::vector<std::string> bytes_in(const Memory& memory, const std::vector<LogicalTensor>& ports) {
  std::vector<std::string> contents;
  for (const LogicalTensor& port : ports) {
    const std::span<std::byte> bytes = memory.at(port.id).memory.bytes();
    contents.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return contents;
}

// Copies inputs to where their outputs go, and has the arguments name those copies.
void share_memory(const CompiledPartition& code, const Memory& memory,
                  std::vector<Argument>& arguments) {
  std::set<Id> taken;
  for (const auto [input, output] : code.in_place_pairs()) {
    const auto argument =
        std::ranges::find(arguments, input, [](const Argument& given) { return given.tensor.id; });
    if (argument == arguments.end() || taken.contains(input) || taken.contains(output)) continue;
    taken.insert({input, output});
    const std::span<std::byte> from = memory.at(input).memory.bytes();
    const std::span<std::byte> to = memory.at(output).memory.bytes();
    if (from.size() != to.size())
      fail(Status::internal, "the in-place pair ", input, " and ", output, " differ in size");
    std::ranges::copy(from, to.begin());
    *argument = {input, to};
  }
}

void run_twice(const Partition& part, Memory& memory, const tools::Tensors& inputs,
               const GuardedRun& how) {
  std::vector<LogicalTensor> ports;
  for (const LogicalTensor& input : part.inputs()) ports.push_back(memory.at(input.id).description);
  const CompiledPartition code = part.compile(ports);
  if (how.observe) how.observe(part, code);

  Constants constants;
  std::vector<Argument> arguments;
  for (const LogicalTensor& input : ports) {
    const Argument argument(input.id, memory.at(input.id).memory.bytes());
    if (input.property == Property::constant && inputs.contains(input.id))
      constants.bind(argument);
    else
      arguments.push_back(argument);
  }
  for (const LogicalTensor& output : code.outputs())
    arguments.emplace_back(output.id,
                           memory.emplace(output.id, output).first->second.memory.bytes());

  const auto run = [&](bool in_place) {
    for (const LogicalTensor& output : code.outputs()) memory.at(output.id).memory.fill_with_nan();
    if (in_place) share_memory(code, memory, arguments);
    const GuardedMemory scratch(code.scratch_bytes());
    code.execute(arguments, constants, scratch.bytes());
    return bytes_in(memory, code.outputs());
  };
  const std::vector<std::string> inputs_before = bytes_in(memory, ports);
  const std::vector<std::string> first_outputs = run(false);
  if (run(how.in_place) != first_outputs)
    fail(Status::internal, "the second run differs from the first");
  if (bytes_in(memory, ports) != inputs_before) fail(Status::internal, "an input has changed");
  for (const LogicalTensor& output : code.outputs())
    if (!memory.at(output.id).has_untouched_gaps())
      fail(Status::internal, "the gaps of tensor ", output.id, " have changed");
}

void run_as_the_framework(const Op& op, Memory& memory) {
  std::vector<reference::Array> operands;
  for (const LogicalTensor& input : op.inputs) operands.push_back(memory.at(input.id).values());
  std::vector<ir::TensorType> types;
  for (const LogicalTensor& output : op.outputs) types.push_back({output.type, *output.shape});
  const std::vector<reference::Array> results = reference::evaluate(
      ir::Spec{op.kind, op.attributes}, {operands.begin(), operands.end()}, types);
  for (size_t i = 0; i < results.size(); ++i)
    memory.try_emplace(op.outputs[i].id, op.outputs[i], results[i]);
}

}  // namespace

tools::Values run_partitions(const Graph& graph, std::span<const Partition> partitions,
                             const tools::Tensors& inputs, const GuardedRun& how) {
  Memory memory;
  for (const auto& [id, input] : inputs) {
    const GuardedTensor& copy = memory.try_emplace(id, input.description).first->second;
    std::copy_n(input.memory.data(), copy.memory.bytes().size(), copy.memory.data());
  }
  for (const Partition& part : partitions) {
    if (part.supported())
      run_twice(part, memory, inputs, how);
    else if (const Op& op = part.ops()[0]; op.kind == OpKind::Wildcard)
      run_as_the_framework(*std::ranges::find(graph.ops(), op.id, &Op::id), memory);
  }
  tools::Values outputs;
  for (const LogicalTensor& output : graph.outputs())
    outputs[output.id] = memory.at(output.id).values();
  return outputs;
}

}  // namespace tenon::test
