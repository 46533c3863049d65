#include <algorithm>
#include <iostream>

#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tools/commands/commands.hpp"

namespace tenon::tools {
namespace {

constexpr std::string_view introduction = R"(# Ops

`tenon ops` prints this page from the ops' schemas.

A port is `f32`, `bf16` or `f16` unless it lists its types. Those marked `?` are optional. Binary
ops and `Select` broadcast by NumPy's rule. An attribute shows its default, then any other choices;
one without a default is required. In formats, `N` is the batch, `C` the channels, `X` the spatial
axes, and `I` and `O` the input and output channels.

| Op | Inputs | Outputs | Attributes | Result |
|---|---|---|---|---|
)";

std::string describe(const PortSchema& port) {
  using enum DataType;
  const bool is_any = std::ranges::contains(port.types, s4);
  std::string name = cat("`", port.name, "`", port.optional ? "?" : "");
  if (port.types == TypeList{f32, bf16, f16}) return name;
  return cat(name, " (", is_any ? "any type" : join(port.types), ")");
}

std::string describe(const AttributeSchema& known) {
  const auto& [name, value] = known.attribute;
  if (known.presence == AttributeSchema::Presence::required) return cat("`", name, "`");
  if (!known.choices.empty()) return cat("`", name, "` = ", join(known.choices, " / "));
  if (const bool* flag = std::get_if<bool>(&value))
    return cat("`", name, "` = ", *flag ? "true" : "false");
  return cat("`", name, "` = ", std::visit([](const auto& held) { return cat(held); }, value));
}

std::string describe_all(const auto& items) {
  std::vector<std::string> descriptions;
  for (const auto& item : items) descriptions.push_back(describe(item));
  return join(descriptions);
}

}  // namespace

int OpsCommand::operator()() const {
  std::cout << introduction;
  for (const Schema& op : schemas())
    std::cout << cat("| ", op.kind, " | ", describe_all(op.inputs), op.variadic ? ", ..." : "",
                     " | ", describe_all(op.outputs), " | ", describe_all(op.attributes), " | ",
                     op.summary, " |\n");
  return 0;
}

}  // namespace tenon::tools
