#include <cmath>
#include <functional>

#include "backend/text_form.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon::ir {
namespace {

using Namer = std::function<std::string(ValueId)>;

std::string print_operand(Operand operand) {
  switch (operand.kind) {
    case Operand::Kind::literal: return cat(operand.literal());
    case Operand::Kind::head: return "^";
    case Operand::Kind::input: return cat("$", operand.index);
    case Operand::Kind::step: return cat("#", operand.index);
    case Operand::Kind::coordinate: return cat("@", operand.index);
  }
  return {};
}

std::string print_value(const auto& value) { return cat(value); }
std::string print_value(bool value) { return value ? "true" : "false"; }
std::string print_value(const std::string& value) { return cat("\"", value, "\""); }

std::string print_value(const Program& program) {
  const Operand first = program.reads(Operand::Kind::head) ? Operand::head() : Operand::input(0);
  std::vector<std::string> steps;
  for (const Step& step : program.steps) {
    const Operand previous = steps.empty() ? first : Program::before(steps.size());
    std::vector<std::string> operands;
    for (const Operand operand : step.operands())
      operands.push_back(operand == previous ? "_" : print_operand(operand));
    const std::string list = join(operands);
    steps.push_back(list == "_" ? cat(step.fn) : cat(step.fn, "(", list, ")"));
  }
  std::vector<std::string> results;
  for (const int step : program.results) results.push_back(cat("#", step));
  const bool ends_in_result =
      program.empty() || program.results == std::vector{static_cast<int>(steps.size()) - 1};
  return cat("[", join(steps), ends_in_result ? "" : " -> " + join(results), "]");
}

bool same_value(const Field& a, const Field& b) {
  return std::visit(
      [&]<class T>(const T* value) {
        const T& other = *std::get<T*>(b.value);
        if constexpr (std::same_as<T, float>)
          return *value == other && std::signbit(*value) == std::signbit(other);
        else
          return *value == other;
      },
      a.value);
}

// Fields that have their default values are left out.
std::string print_fields(Operation op) {
  std::vector<std::string> parts;
  if (const auto* spec = std::get_if<Spec>(&op)) {
    for (const auto& [name, value] : spec->attributes) {
      const AttributeSchema* known = schema_of(spec->kind).attribute(name);
      if (known != nullptr && known->presence == AttributeSchema::Presence::defaulted &&
          known->attribute.second == value)
        continue;
      parts.push_back(
          cat(name, "=", std::visit([](const auto& held) { return print_value(held); }, value)));
    }
  }
  Operation blank = std::visit([]<class T>(const T&) { return Operation(T{}); }, op);
  const Fields fields = fields_of(op);
  const Fields defaults = fields_of(blank);
  for (size_t i = 0; i < fields.size(); ++i)
    if (!same_value(fields[i], defaults[i]))
      parts.push_back(cat(fields[i].name, "=", print(fields[i])));
  return parts.empty() ? "" : cat(" {", join(parts), "}");
}

std::string print_strides(const Dims& shape, const std::optional<Dims>& strides) {
  return strides && !is_dense(shape, *strides) ? cat("@", *strides) : "";
}

void append_type(std::string& text, const Value& value) {
  append(text, value.type);
  append(text, value.shape);
  text += print_strides(value.shape, value.strides);
}

std::string print_type(const Value& value) {
  std::string text;
  append_type(text, value);
  return text;
}

std::string print_node(const Graph& graph, const Node& node, const Namer& name) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const ValueId id : node.inputs) inputs.push_back(name(id));
  for (const ValueId id : node.outputs)
    outputs.push_back(cat(name(id), ": ", print_type(graph.value(id))));
  return cat(join(outputs), " = ", node.hoisted ? "once " : "", name_of(node.op), "(", join(inputs),
             ")", print_fields(node.op));
}

std::string own_name(const Graph& graph, ValueId id) {
  const std::string& name = graph.value(id).name;
  return name.empty() ? cat("%", id) : "%" + name;
}

}  // namespace

std::string print(const Field& field) {
  return std::visit([](const auto* value) { return print_value(*value); }, field.value);
}

std::string print(const Operation& op) { return cat(name_of(op), print_fields(op)); }

std::string print_node(const Graph& graph, NodeId id) {
  return print_node(graph, graph.node(id), [&](ValueId value) { return own_name(graph, value); });
}

std::string signature_of(const Graph& graph, const Node& node) {
  std::string text = print(node.op);
  for (const ValueId id : node.inputs) {
    text += graph.value(id).constant ? " const " : " ";
    append_type(text, graph.value(id));
  }
  text += " ->";
  for (const ValueId id : node.outputs) append_type(text += " ", graph.value(id));
  return text;
}

std::string print(const Graph& graph, Names names) {
  const std::vector<NodeId> schedule = graph.schedule();
  std::vector<int> numbers(graph.value_count(), -1);
  int next = 0;
  if (names == Names::renumbered) {
    for (const NodeId id : schedule)
      for (const ValueId output : graph.node(id).outputs) numbers[output] = next++;
  }
  const Namer name = [&](ValueId id) {
    return numbers[id] < 0 ? own_name(graph, id) : cat("%", numbers[id]);
  };

  std::string text;
  for (const Port& port : graph.inputs()) {
    const Value& value = graph.value(port.value);
    text += cat(name(port.value), value.constant ? ": const " : ": ", print_type(value), "\n");
  }
  for (const NodeId id : schedule) text += print_node(graph, graph.node(id), name) + "\n";
  std::vector<std::string> outputs;
  for (const Port& port : graph.outputs())
    outputs.push_back(name(port.value) + (port.strides ? cat("@", *port.strides) : ""));
  return cat(text, "return ", join(outputs), "\n");
}

}  // namespace tenon::ir
