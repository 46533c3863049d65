#include "tests/support/graph_harness.hpp"

#include <cstring>

#include "interface/text.hpp"
#include "tests/support/guarded.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"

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

void run_twice(const Partition& part, Memory& memory, const tools::Tensors& inputs) {
  std::vector<LogicalTensor> ports;
  for (const LogicalTensor& input : part.inputs()) ports.push_back(memory.at(input.id).description);
  const CompiledPartition code = part.compile(ports);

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

  const auto run = [&] {
    for (const LogicalTensor& output : code.outputs()) memory.at(output.id).memory.fill_with_nan();
    const GuardedMemory scratch(code.scratch_bytes());
    code.execute(arguments, constants, scratch.bytes());
    return bytes_in(memory, code.outputs());
  };
  const std::vector<std::string> inputs_before = bytes_in(memory, ports);
  const std::vector<std::string> first_outputs = run();
  EXPECT_TRUE(run() == first_outputs) << "the second run differs from the first";
  EXPECT_TRUE(bytes_in(memory, ports) == inputs_before) << "an input has changed";
  for (const LogicalTensor& output : code.outputs())
    EXPECT_TRUE(memory.at(output.id).has_untouched_gaps()) << "tensor " << output.id;
}

}  // namespace

tools::Tensors inputs_for(const Graph& graph, const TensorNumbers& given) {
  tools::Tensors inputs;
  for (const auto& [id, numbers] : given)
    inputs.try_emplace(id, graph.tensor(id), tiled(*graph.tensor(id).shape, numbers));
  tools::add_sample_inputs(tools::runnable(graph), inputs);
  return inputs;
}

tools::Values run_guarded(const Graph& graph, const tools::Tensors& inputs, Policy policy,
                          const Options& options) {
  Memory memory;
  for (const auto& [id, input] : inputs) memory.try_emplace(id, input.description, input.values());
  for (const Partition& part : partition(graph, policy, options))
    if (part.supported()) run_twice(part, memory, inputs);
  tools::Values outputs;
  for (const LogicalTensor& output : graph.outputs())
    outputs[output.id] = memory.at(output.id).values();
  return outputs;
}

void expect_matches_reference(const Graph& graph, const TensorNumbers& given,
                              const Options& options) {
  const tools::Tensors inputs = inputs_for(graph, given);
  const tools::Values expected = tools::reference_outputs(graph, inputs);
  for (const Policy policy : all_policies) {
    SCOPED_TRACE(cat("policy ", policy));
    for (const auto& [id, actual] : run_guarded(graph, inputs, policy, options))
      EXPECT_TRUE(is_close(expected.at(id), actual, tools::tolerance_of(graph))) << "tensor " << id;
  }
}

void expect_outputs(const Graph& graph, const TensorNumbers& given, const TensorNumbers& expected) {
  const tools::Tensors inputs = inputs_for(graph, given);
  const auto expect_in = [&](const tools::Values& outputs, std::string_view source) {
    for (const auto& [id, numbers] : expected)
      EXPECT_TRUE(each_is_close(tiled(outputs.at(id).shape, numbers).data, outputs.at(id).data))
          << "tensor " << id << " under " << source;
  };
  expect_in(tools::reference_outputs(graph, inputs), "the reference");
  for (const Policy policy : all_policies)
    expect_in(run_guarded(graph, inputs, policy), name_of(policy));
}

}  // namespace tenon::test
