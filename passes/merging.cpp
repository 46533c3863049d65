#include "passes/merging.hpp"

#include <algorithm>

#include "backend/integers.hpp"

namespace tenon::passes {
namespace {

using enum DataType;
using ir::Fn;
using ir::Operand;

// Past these, a program's tiles would no longer fit the L1 cache.
constexpr size_t most_steps = 64;
constexpr size_t most_tensors = 24;

const ir::Program& program_of(const ir::Node& node) {
  const ir::Program* epilogue = ir::epilogue_of(node.op);
  return epilogue != nullptr ? *epilogue : node.as<ir::Eltwise>()->steps;
}

// What a consumer would read back from memory. Half floats are left at their higher precision.
Operand as_stored(ir::Formula& f, Operand value, DataType type) {
  if (type == s8) return f(Fn::clamp, f(Fn::round, value), -128, 127);
  return type == u8 ? f(Fn::clamp, f(Fn::round, value), 0, 255) : value;
}

bool passes_in_registers(DataType type) {
  return type == f32 || type == bf16 || type == f16 || type == s8 || type == u8 || type == boolean;
}

bool needs_exact_integers(const ir::Graph& graph, const ir::Node& node) {
  const auto types_of = [&](const std::vector<ir::ValueId>& values) {
    std::vector<DataType> types;
    for (const ir::ValueId id : values) types.push_back(graph.value(id).type);
    return types;
  };
  return ir::needs_exact_integers(program_of(node), types_of(node.inputs), types_of(node.outputs));
}

// One program from s32 to s32 would be taken for exact arithmetic.
bool joins_s32_to_s32(const ir::Graph& graph, const ir::Node& producer, const ir::Node& consumer) {
  const auto is_s32 = [&](ir::ValueId id) { return graph.value(id).type == s32; };
  return std::ranges::any_of(producer.inputs, is_s32) &&
         std::ranges::any_of(consumer.outputs, is_s32);
}

// Whether the inputs alone still say how long the lines are, once the output between them is gone.
bool inputs_span_domain(const ir::Graph& graph, const ir::Node& node) {
  Dims spanned;
  for (const ir::ValueId id : node.inputs)
    spanned = broadcast(spanned, graph.value(id).shape).value();
  return spanned == graph.domain_of(node);
}

std::string_view obstacle_to_one_domain(const ir::Graph& graph, const ir::Node& producer,
                                        const ir::Node& consumer) {
  const int64_t first_axis = producer.as<ir::Eltwise>()->axis;
  const ir::Eltwise& second = *consumer.as<ir::Eltwise>();
  if (second.axis != 0 && first_axis != 0 && second.axis != first_axis)
    return "runs along another axis than its user";
  if (second.axis != 0 && !inputs_span_domain(graph, producer))
    return "is larger than all it is made of";
  Dims domain = graph.domain_of(producer);
  if (domain == graph.domain_of(consumer)) return {};
  if (first_axis != 0) domain.end()[first_axis] = 1;
  const bool works_on_reductions = domain == graph.domain_of(consumer) && second.axis == 0 &&
                                   !second.steps.reads(Operand::Kind::coordinate);
  return works_on_reductions ? "" : "is broadcast by its user";
}

std::string_view obstacle_to_epilogue(const ir::Graph& graph, const ir::Node& producer,
                                      const ir::Node& consumer) {
  if (consumer.as<ir::Eltwise>()->axis != 0 || consumer.outputs.size() != 1)
    return "has a user that is no chain of pointwise steps";
  const ir::Value& result = graph.output_of(consumer);
  const auto is_eltwise = [&](ir::NodeId user) {
    return graph.node(user).as<ir::Eltwise>() != nullptr;
  };
  if (bits_of(graph.output_of(producer).type) == 8 && bits_of(result.type) > 8 &&
      std::ranges::any_of(result.users, is_eltwise))
    return "takes less memory than its user's result would";
  return graph.output_of(producer).shape == graph.output_of(consumer).shape
             ? ""
             : "is broadcast by its user";
}

}  // namespace

std::string_view obstacle_to_merging(const ir::Graph& graph, const ir::Node& producer,
                                     const ir::Node& consumer) {
  if (graph.output_of(producer).constant && !graph.output_of(consumer).constant)
    return "is constant, and so computed only once";
  for (const ir::ValueId id : producer.outputs)
    if (!passes_in_registers(graph.value(id).type))
      return "has a type that must be rounded in memory";
  if (needs_exact_integers(graph, producer) || needs_exact_integers(graph, consumer) ||
      joins_s32_to_s32(graph, producer, consumer))
    return "meets integers that f32 cannot hold";
  const auto tensors = [](const ir::Node& node) {
    return node.inputs.size() + node.outputs.size();
  };
  if (program_of(producer).steps.size() + program_of(consumer).steps.size() > most_steps ||
      tensors(producer) + tensors(consumer) > most_tensors)
    return "ends a program that is long enough";
  return (producer.as<ir::Eltwise>() != nullptr ? obstacle_to_one_domain : obstacle_to_epilogue)(
      graph, producer, consumer);
}

std::vector<Operand> merge_programs(ir::Formula& formula, const ir::Graph& graph,
                                    const ir::Node& producer, const ir::Node& consumer) {
  const std::vector<Operand> produced = formula.include(program_of(producer), producer.inputs);
  std::vector<Operand> inputs;
  for (const ir::ValueId id : consumer.inputs) {
    const size_t output = std::ranges::find(producer.outputs, id) - producer.outputs.begin();
    inputs.push_back(output < produced.size()
                         ? as_stored(formula, produced[output], graph.value(id).type)
                         : formula.input(id));
  }
  std::vector<Operand> results = formula.include(program_of(consumer), inputs);
  results.append_range(produced);
  return results;
}

std::vector<ir::ValueId> merge_eltwise(ir::Rewriter& out, ir::NodeId producer,
                                       ir::NodeId consumer) {
  const ir::Node& first = out.graph().node(producer);
  const ir::Node& second = out.graph().node(consumer);
  ir::Formula formula;
  const std::vector<Operand> all = merge_programs(formula, out.graph(), first, second);
  const size_t own = second.outputs.size();
  std::vector<Operand> results(all.begin(), all.begin() + std::ssize(second.outputs));
  std::vector<ir::TensorType> types = out.graph().output_types(second);
  std::vector<ir::ValueId> taken_over;
  for (size_t i = 0; i < first.outputs.size(); ++i) {
    if (out[first.outputs[i]].used_only_by(consumer)) continue;
    results.push_back(all[own + i]);
    types.push_back(out[first.outputs[i]]);
    taken_over.push_back(first.outputs[i]);
  }
  const int64_t axis = std::min(first.as<ir::Eltwise>()->axis, second.as<ir::Eltwise>()->axis);
  std::vector<ir::ValueId> outputs = out.add_node(formula, results, types, axis);
  for (size_t i = 0; i < taken_over.size(); ++i) out.replace(taken_over[i], outputs[own + i]);
  outputs.resize(own);
  return outputs;
}

}  // namespace tenon::passes
