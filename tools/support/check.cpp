#include "tools/support/check.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "backend/import.hpp"
#include "kernels/reference/evaluate.hpp"
#include "tools/support/progress.hpp"

namespace tenon::tools {

Values reference_outputs(const Graph& graph, const Tensors& inputs,
                         const std::function<void(Id, const reference::Array&)>& observe) {
  std::vector<Op> ops;
  for (const size_t index : graph.running_order())
    if (graph.ops()[index].kind != OpKind::End) ops.push_back(graph.ops()[index]);
  const std::vector<LogicalTensor> ports = graph.inputs();
  std::vector<reference::Array> values;
  for (const LogicalTensor& port : ports) values.push_back(inputs.at(port.id).values());

  const ir::Graph imported = ir::import_ops(ops, ports, graph.outputs());
  Progress progress("running the reference", static_cast<double>(ops.size()));
  values = reference::evaluate(imported, std::move(values),
                               [&](const ir::Node& node, const auto& results) {
                                 const Op& op = ops[imported.output_of(node).producer];
                                 for (size_t i = 0; observe && i < results.size(); ++i)
                                   observe(op.outputs[i].id, results[i]);
                                 progress.advance();
                               });
  Values outputs;
  for (size_t i = 0; i < values.size(); ++i)
    outputs[imported.outputs()[i].id] = std::move(values[i]);
  return outputs;
}

Values outputs_in(const Graph& graph, const Tensors& results) {
  Values outputs;
  for (const LogicalTensor& output : graph.outputs())
    outputs[output.id] = results.at(output.id).values();
  return outputs;
}

double tolerance_of(const Graph& graph) {
  if (std::ranges::any_of(graph.ops(), [](const Op& op) {
        return op.kind == OpKind::Quantize || op.kind == OpKind::DynamicQuantize;
      }))
    return 0.08;
  const auto is_half = [](const LogicalTensor& tensor) {
    return tensor.type == DataType::bf16 || tensor.type == DataType::f16;
  };
  const bool has_halves = std::ranges::any_of(
      graph.ops(), [&](const Op& op) { return std::ranges::any_of(op.outputs, is_half); });
  const Options options = Options().with_environment();
  return has_halves || options.fpmath.value_or(graph.fpmath) != FpMath::strict ||
                 options.int8_activations
             ? 0.03
             : 1e-4;
}

std::vector<Comparison> compare(const Graph& graph, const Values& expected, const Values& actual) {
  const double tolerance = tolerance_of(graph);
  std::vector<Comparison> comparisons;
  for (const auto& [id, wanted] : expected) {
    const auto is_telling = [&](double value) {
      return std::isfinite(value) && value != wanted.data[0];
    };
    comparisons.push_back({id, relative_error(wanted, actual.at(id)), tolerance,
                           wanted.size() > 1 && std::ranges::none_of(wanted.data, is_telling)});
  }
  return comparisons;
}

std::string to_string(const Comparison& comparison) {
  return std::format(
      "output {} {}: relative error {:.2g}, allowed {:g}{}", comparison.output,
      comparison.matches() ? "matches" : "DIFFERS", comparison.error, comparison.tolerance,
      comparison.degenerate ? " (but the expected values are all alike, which proves little)" : "");
}

}  // namespace tenon::tools
