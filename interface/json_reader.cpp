#include <array>
#include <limits>
#include <unordered_set>

#include "interface/files.hpp"
#include "interface/json_values.hpp"
#include "interface/limits.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tenon/json.hpp"

namespace tenon {
namespace {

using namespace json_values;

constexpr size_t max_file_bytes = size_t{512} << 20U;
constexpr int max_nesting = 32;

// Floats that JSON has no number for, as oneDNN and Python write them.
constexpr auto special_floats = [] {
  using Limits = std::numeric_limits<float>;
  return std::to_array<std::pair<std::string_view, float>>({{"inf", Limits::infinity()},
                                                            {"-inf", -Limits::infinity()},
                                                            {"nan", Limits::quiet_NaN()},
                                                            {"-nan", Limits::quiet_NaN()},
                                                            {"Infinity", Limits::infinity()},
                                                            {"-Infinity", -Limits::infinity()},
                                                            {"NaN", Limits::quiet_NaN()}});
}();

std::string_view special_float_at(std::string_view text) {
  if (!std::string_view("-inIN").contains(text[0])) return {};
  for (const auto& [name, value] : special_floats)
    if (text.starts_with(name)) return name;
  return {};
}

// Puts the special floats in quotes, and limits the nesting.
std::string legal_json(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  int nesting = 0;
  for (size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    if (const std::string_view bare = in_string ? "" : special_float_at(rest); !bare.empty()) {
      result += cat("\"", bare, "\"");
      i += bare.size();
      continue;
    }
    const size_t length = in_string && rest[0] == '\\' ? 2 : 1;
    result += rest.substr(0, length);
    i += length;
    in_string ^= rest[0] == '"';
    if (in_string) continue;
    nesting += int{rest[0] == '[' || rest[0] == '{'} - int{rest[0] == ']' || rest[0] == '}'};
    if (nesting > max_nesting)
      fail(Status::invalid_argument, "JSON is nested deeper than the limit of ", max_nesting);
  }
  return result;
}

float read_float(const Json& json) {
  if (json.is_number()) return json.get<float>();
  for (const auto& [name, value] : special_floats)
    if (json == name) return value;
  expected("a number", json);
}

bool read_bool(const Json& json) {
  if (json == true || json == 1 || json == "true") return true;
  if (json == false || json == 0 || json == "false") return false;
  expected("0 or 1", json);
}

constexpr auto read_id = read_integer<Id>;

// The format marks a whole list as unknown by the lowest integer, alone.
std::optional<Dims> read_extents(const Json& json) {
  constexpr int64_t unknown = std::numeric_limits<int64_t>::min();
  Dims dims = read_dims(json);
  if (dims == Dims{unknown}) return std::nullopt;
  std::ranges::replace(dims, unknown, unknown_dim);
  return dims;
}

DataType read_type(const Json& json) {
  if (const auto type = data_type_named(read_string(json))) return *type;
  expected("a data type", json);
}

Property read_property(const Json& json) {
  if (json == "constant") return Property::constant;
  if (json == "host_scalar") return Property::host_scalar;
  if (json == "variable" || json == "undef") return Property::variable;
  expected("variable, constant, host_scalar or undef", json);
}

bool read_is_strided(const Json& json) {
  if (json == "strided") return true;
  if (json == "any" || json == "opaque" || json == "undef") return false;
  expected("strided, any, opaque or undef", json);
}

LogicalTensor read_tensor(const Json& json) {
  LogicalTensor tensor{.id = field(json, "id", read_id)};
  with_context([&] { return cat("tensor ", tensor.id); },
               [&] {
                 tensor.type = field(json, "dtype", read_type);
                 tensor.shape = field_or(json, "shape", read_extents);
                 tensor.property = field_or(json, "property_type", read_property);
                 if (field_or(json, "layout_type", read_is_strided, true) && tensor.shape)
                   tensor.strides = field_or(json, "stride", read_extents);
                 if (tensor.strides && std::ranges::contains(*tensor.strides, unknown_dim))
                   tensor.strides.reset();
               });
  return tensor;
}

AttributeValue read_attribute(const Json& json) {
  const std::string type = field(json, "type", read_string);
  const Json& value = member(json, "value");
  if (type == "bool") return read_bool(value);
  if (type == "s64") return read_integer<int64_t>(value);
  if (type == "f32") return read_float(value);
  if (type == "string") return read_string(value);
  if (type == "s64[]") return read_dims(value);
  if (type == "f32[]") return read_list<read_float>(value);
  expected("type bool, s64, f32, string, s64[] or f32[]", type);
}

Attributes read_attributes(const Json& json) {
  if (!json.is_object()) expected("an object", json);
  Attributes attributes;
  for (const auto& item : json.items()) {
    if (item.key() == "partition_id" || item.key() == "backend")
      continue;  // Notes of a partitioner.
    attributes.set({item.key(), field(json, item.key(), read_attribute)});
  }
  return attributes;
}

OpKind read_kind(const Json& json) {
  std::string name = read_string(json);
  // Early versions of the format said Backprop.
  if (const size_t at = name.find("Backprop"); at != std::string::npos)
    name.replace(at, 8, "Backward");
  if (const auto kind = op_kind_named(name)) return *kind;
  expected("an op kind", json);
}

Op read_op(const Json& json, size_t position) {
  const Id id = with_context([&] { return cat("graph[", position, "]"); },
                             [&] { return field(json, "id", read_id); });
  Op op = with_context([&] { return cat("op ", id); },
                       [&] { return Op(id, field(json, "kind", read_kind)); });
  with_context([&] { return to_string(op); },
               [&] {
                 op.name = field_or(json, "name", read_string);
                 op.attributes = field_or(json, "attrs", read_attributes);
                 op.inputs = field_or(json, "inputs", read_list<read_tensor>);
                 op.outputs = field_or(json, "outputs", read_list<read_tensor>);
                 op.after = field_or(json, "after", read_list<read_id>);
               });
  return op;
}

// A dump of one partition lists results that its own ops also use, with no End to mark them.
void mark_outputs(Graph& graph, const std::vector<Id>& ports) {
  std::unordered_set<Id> unmarked;
  std::unordered_set<Id> op_ids;
  for (const Op& op : graph.ops()) {
    op_ids.insert(op.id);
    for (const LogicalTensor& output : op.outputs) unmarked.insert(output.id);
  }
  for (const LogicalTensor& output : graph.outputs()) unmarked.erase(output.id);
  Id free_id = 0;
  for (const Id port : ports) {
    if (unmarked.erase(port) == 0) continue;
    while (!op_ids.insert(free_id).second) ++free_id;
    graph.add(Op(free_id, OpKind::End, {graph.tensor(port)}));
  }
}

}  // namespace

Graph from_json(std::string_view text) {
  if (text.size() > max_file_bytes)
    fail(Status::invalid_argument, "the text is larger than the limit of ", max_file_bytes >> 20U,
         " MiB");
  Json json;
  try {
    json = Json::parse(legal_json(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(Status::invalid_argument, "not JSON: ", message.substr(message.find(' ') + 1));
  }
  const Json& ops = member(json, "graph");
  if (!ops.is_array()) expected("a list of ops in \"graph\"", ops);
  check_op_count(ops.size());

  Graph graph;
  const auto fpmath = field_or<std::string>(json, "fpmath_mode", read_string, "strict");
  if (const auto mode = fpmath_named(fpmath))
    graph.fpmath = *mode;
  else
    expected("fpmath_mode strict, tf32, bf16, f16 or any", fpmath);
  graph.fpmath_applies_to_int = field_or(json, "fpmath_mode_apply_to_int", read_bool);
  for (const Json& op : ops) graph.add(read_op(op, graph.ops().size()));
  mark_outputs(graph, field_or(json, "output_ports", read_list<read_id>));
  return graph;
}

Graph load_json(const std::filesystem::path& file) {
  const std::string text = read_file(file, max_file_bytes);
  return with_context([&] { return file.string(); }, [&] { return from_json(text); });
}

}  // namespace tenon
