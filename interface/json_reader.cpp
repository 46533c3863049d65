#include <cmath>
#include <limits>
#include <unordered_set>

#include <nlohmann/json.hpp>

#include "interface/files.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tenon/json.hpp"

namespace tenon {
namespace {

using Json = nlohmann::json;

constexpr size_t max_file_bytes = size_t{512} << 20U;
constexpr int max_nesting = 32;

// oneDNN writes bare inf and nan, which are not JSON. This puts them in quotes.
std::string legal_json(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  int nesting = 0;
  for (size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    const size_t sign = rest[0] == '-' ? 1 : 0;
    const bool bare =
        !in_string && (rest.substr(sign, 3) == "inf" || rest.substr(sign, 3) == "nan");
    const size_t length = bare ? sign + 3 : 1 + size_t{in_string && rest[0] == '\\'};
    result += bare ? cat("\"", rest.substr(0, length), "\"") : std::string(rest.substr(0, length));
    i += length;
    in_string ^= rest[0] == '"';
    if (in_string) continue;
    nesting += int{rest[0] == '[' || rest[0] == '{'} - int{rest[0] == ']' || rest[0] == '}'};
    if (nesting > max_nesting)
      fail(Status::invalid_argument, "JSON is nested deeper than the limit of ", max_nesting);
  }
  return result;
}

[[noreturn]] void expected(std::string_view what, const Json& found) {
  constexpr size_t longest = 60;
  fail(Status::invalid_argument, "expected ", what, ", found ",
       found.dump(-1, ' ', true).substr(0, longest));
}

template <std::integral T>
T read_integer(const Json& json) {
  if (json.is_number_unsigned() && std::in_range<T>(json.get<uint64_t>())) return json.get<T>();
  if (json.type() == Json::value_t::number_integer && std::in_range<T>(json.get<int64_t>()))
    return json.get<T>();
  if (json.is_number_float()) {
    // Past 2^53 a float no longer says which integer was meant, except for the mark of "unknown".
    const double number = json.get<double>();
    const bool exact =
        (number == std::trunc(number) && std::abs(number) <= 0x1p53) || number == -0x1p63;
    if (exact && std::in_range<T>(static_cast<int64_t>(number))) return static_cast<T>(number);
  }
  expected(std::is_signed_v<T> ? "a 64-bit integer" : "an id from 0 to 2^64 - 1", json);
}

float read_float(const Json& json) {
  if (json.is_number()) return json.get<float>();
  if (json == "inf") return std::numeric_limits<float>::infinity();
  if (json == "-inf") return -std::numeric_limits<float>::infinity();
  if (json == "nan" || json == "-nan") return std::numeric_limits<float>::quiet_NaN();
  expected("a number", json);
}

bool read_bool(const Json& json) {
  if (json == true || json == 1 || json == "true") return true;
  if (json == false || json == 0 || json == "false") return false;
  expected("0 or 1", json);
}

std::string read_string(const Json& json) {
  if (!json.is_string()) expected("a string", json);
  return json.get<std::string>();
}

template <auto read_item>
auto read_list(const Json& json) {
  if (!json.is_array()) expected("a list", json);
  std::vector<decltype(read_item(json))> list;
  for (const Json& item : json) list.push_back(read_item(item));
  return list;
}

const Json& member(const Json& object, const char* key) {
  if (!object.is_object()) expected("an object", object);
  if (!object.contains(key)) fail(Status::invalid_argument, "key \"", key, "\" is missing");
  return object[key];
}

auto field(const Json& object, const char* key, auto read) {
  const Json& value = member(object, key);
  return with_context([&] { return key; }, [&] { return read(value); });
}

template <class T>
T field_or(const Json& object, const char* key, T (*read)(const Json&), const T& otherwise = {}) {
  return object.contains(key) && !object[key].is_null() ? field(object, key, read) : otherwise;
}

constexpr auto read_id = read_integer<Id>;
constexpr auto read_dims = read_list<read_integer<int64_t>>;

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

LogicalTensor read_tensor(const Json& json) {
  LogicalTensor tensor{.id = field(json, "id", read_id)};
  with_context([&] { return cat("tensor ", tensor.id); },
               [&] {
                 tensor.type = field(json, "dtype", read_type);
                 tensor.shape = field_or(json, "shape", read_extents);
                 tensor.property = field_or(json, "property_type", read_property);
                 if (tensor.shape && field_or<std::string>(json, "layout_type", read_string,
                                                           "strided") == "strided")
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
    attributes.set({item.key(), field(json, item.key().c_str(), read_attribute)});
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
  Json json;
  try {
    json = Json::parse(legal_json(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(Status::invalid_argument, "not JSON: ", message.substr(message.find(' ') + 1));
  }
  const Json& ops = member(json, "graph");
  if (!ops.is_array()) expected("a list of ops in \"graph\"", ops);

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
