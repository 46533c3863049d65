#include "passes/quantization/codes.hpp"

namespace tenon::passes {

std::optional<float> literal_of(const ir::Graph& graph, ir::ValueId value) {
  const ir::Node* producer = graph.producer_of(graph.storage_of(value));
  const auto* literal = producer != nullptr ? producer->as<ir::Literal>() : nullptr;
  return literal != nullptr && literal->values.size() == 1 ? std::optional(literal->values[0])
                                                           : std::nullopt;
}

Codes::Codes(const ir::Graph& graph, ir::ValueId dequantized)
    : graph(graph),
      id(graph.producer_of(dequantized)->inputs[0]),
      scale(graph.producer_of(dequantized)->inputs[1]),
      zero(graph.producer_of(dequantized)->inputs[2]),
      value(graph.value(id)) {}

bool Codes::broadcasts() const {
  return broadcasts_to(graph.value(scale).shape, value.shape) &&
         broadcasts_to(graph.value(zero).shape, value.shape);
}

bool Codes::varies_only_on(int64_t axis) const {
  Dims line(value.shape.size(), 1);
  if (axis != 0) line.end()[axis] = value.shape.end()[axis];
  return broadcasts_to(graph.value(scale).shape, line) &&
         broadcasts_to(graph.value(zero).shape, line);
}

ir::Operand operand_for(ir::Formula& formula, const ir::Graph& graph, ir::ValueId value) {
  const std::optional<float> literal = literal_of(graph, value);
  return literal ? ir::Operand(*literal) : formula.input(value);
}

ir::Operand dequantized(ir::Formula& formula, const ir::Graph& graph, ir::Operand code,
                        ir::ValueId scale, ir::ValueId zero) {
  if (literal_of(graph, zero) != 0)
    code = formula(ir::Fn::sub, code, operand_for(formula, graph, zero));
  return literal_of(graph, scale) == 1
             ? code
             : formula(ir::Fn::mul, code, operand_for(formula, graph, scale));
}

ir::Program quantizing_program(float scale, float zero) {
  ir::Formula f;
  const ir::Operand scaled = f(ir::Fn::mul, f.input(0), 1 / scale);
  return f.finish(zero == 0 ? scaled : f(ir::Fn::add, scaled, zero)).program;
}

}  // namespace tenon::passes
