#include "tenon/op.hpp"

#include <array>
#include <map>
#include <utility>

#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

#define TENON_NAME(name) std::string_view(#name),
constexpr std::array kind_names{TENON_OP_KINDS(TENON_NAME)};
#undef TENON_NAME

using TiedTypes = std::map<char, std::pair<std::string_view, DataType>>;

void check_ports(std::string_view side, const std::vector<LogicalTensor>& tensors,
                 const std::vector<PortSchema>& ports, bool variadic, TiedTypes& tied) {
  const size_t fewest = std::ranges::count(ports, false, &PortSchema::optional);
  if (tensors.size() < fewest)
    fail(Status::invalid_op, "expected ", side, " ", ports[tensors.size()].name, ", found only ",
         tensors.size(), " ", side, "s");
  if (tensors.size() > ports.size() && !variadic)
    fail(Status::invalid_op, "expected at most ", ports.size(), " ", side, "s, found ",
         tensors.size());

  for (size_t i = 0; i < tensors.size(); ++i) {
    const PortSchema& port = ports[std::min(i, ports.size() - 1)];
    const DataType type = tensors[i].type;
    check_description(tensors[i]);
    if (!std::ranges::contains(port.types, type))
      fail(Status::invalid_op, "expected ", port.name, " to be one of ", join(port.types),
           ", found ", type);
    if (port.tie == ' ') continue;
    const auto [name, expected] = tied.try_emplace(port.tie, port.name, type).first->second;
    if (type != expected)
      fail(Status::invalid_op, "expected ", port.name, " to be ", expected, " as ", name,
           " is, found ", type);
  }
}

void check_attribute(const Schema& schema, const std::string& name, const AttributeValue& value) {
  const AttributeSchema* known = schema.attribute(name);
  if (known == nullptr) fail(Status::invalid_op, "it takes no attribute ", name);
  if (value.index() != known->attribute.second.index())
    fail(Status::invalid_op, "expected attribute ", name, " to be ",
         type_name_of(known->attribute.second), ", found ", type_name_of(value));
  const auto* text = std::get_if<std::string>(&value);
  if (text != nullptr && !std::ranges::contains(known->choices, *text))
    fail(Status::invalid_op, "expected attribute ", name, " to be one of ", join(known->choices),
         ", found \"", *text, "\"");
}

void check_and_complete(Op& op) {
  const Schema& schema = schema_of(op.kind);
  TiedTypes tied;
  check_ports("input", op.inputs, schema.inputs, schema.variadic, tied);
  check_ports("output", op.outputs, schema.outputs, op.kind == OpKind::Wildcard, tied);
  if (op.kind == OpKind::Wildcard) return;  // Its attributes are the framework's business.

  for (const auto& [name, value] : op.attributes) check_attribute(schema, name, value);
  for (const AttributeSchema& known : schema.attributes) {
    using enum AttributeSchema::Presence;
    if (op.attributes.find(known.attribute.first) != nullptr) continue;
    if (known.presence == required)
      fail(Status::invalid_op, "it needs attribute ", known.attribute.first);
    if (known.presence == defaulted) op.attributes.set(known.attribute);
  }
  if (schema.check != nullptr) schema.check(op);
}

}  // namespace

std::string_view name_of(OpKind kind) {
  const auto index = std::to_underlying(kind);
  return index < kind_names.size() ? kind_names[index] : "unknown";
}

std::optional<OpKind> op_kind_named(std::string_view name) {
  return enumerator_named<OpKind>(kind_names, name);
}

Op validated(Op op) {
  with_context([&] { return to_string(op); }, [&] { check_and_complete(op); });
  return op;
}

std::string to_string(const Op& op) {
  return cat("op ", op.id, op.name.empty() ? "" : cat(" \"", op.name, "\""), " (", op.kind, ")");
}

}  // namespace tenon
