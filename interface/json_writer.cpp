#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include "interface/files.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tenon/json.hpp"

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

// The release of oneDNN Graph whose format this is.
constexpr std::string_view format_version = "3.13.0";

Json write_value(const auto& value) { return value; }
Json write_value(bool value) { return value ? 1 : 0; }

Json write_value(float value) {
  if (std::isnan(value)) return "nan";
  // JSON has no infinity, but any reader rounds a number past the range of f32 to it.
  if (std::isinf(value)) return std::copysign(1e39, value);
  // 0.1 rather than 0.10000000149011612, wherever the short form reads back exactly.
  const std::string digits = cat(value);
  double shortest = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), shortest);
  return static_cast<float>(shortest) == value ? shortest : double{value};
}

Json write_value(const std::vector<float>& values) {
  Json list = Json::array();
  for (const float value : values) list.push_back(write_value(value));
  return list;
}

Json write_tensors(const std::vector<LogicalTensor>& tensors) {
  constexpr std::array properties{"variable", "constant", "host_scalar"};
  const Dims unknown{std::numeric_limits<int64_t>::min()};
  Json list = Json::array();
  for (const LogicalTensor& tensor : tensors) {
    list.push_back({{"id", tensor.id},
                    {"dtype", name_of(tensor.type)},
                    {"shape", tensor.shape.value_or(unknown)},
                    {"stride", tensor.strides.value_or(unknown)},
                    {"layout_type", tensor.strides ? "strided" : "any"},
                    {"property_type", properties.at(std::to_underlying(tensor.property))}});
  }
  return list;
}

Json write_op(const Op& op) {
  Json attributes = Json::object();
  for (const auto& [name, value] : op.attributes) {
    attributes[name] = {
        {"type", type_name_of(value)},
        {"value", std::visit([](const auto& held) { return write_value(held); }, value)}};
  }
  Json json{{"id", op.id},
            {"name", op.name},
            {"kind", name_of(op.kind)},
            {"attrs", attributes},
            {"inputs", write_tensors(op.inputs)},
            {"outputs", write_tensors(op.outputs)}};
  if (!op.after.empty()) json["after"] = op.after;
  return json;
}

Json write_ids(const std::vector<LogicalTensor>& tensors) {
  Json list = Json::array();
  for (const LogicalTensor& tensor : tensors) list.push_back(tensor.id);
  return list;
}

}  // namespace

std::string to_json(const Graph& graph, const std::map<Id, Placement>& placements) {
  Json ops = Json::array();
  for (const Op& op : graph.ops()) {
    Json& attributes = ops.emplace_back(write_op(op))["attrs"];
    const auto placed = placements.find(op.id);
    if (placed == placements.end()) continue;
    const auto [id, supported] = placed->second;
    attributes["partition_id"] = {{"type", "string"}, {"value", cat(id)}};
    attributes["backend"] = {{"type", "string"},
                             {"value", supported ? "dnnl_backend" : "fake_backend"}};
  }
  const Json json{{"version", format_version},
                  {"engine_kind", "cpu"},
                  {"fpmath_mode", name_of(graph.fpmath)},
                  {"fpmath_mode_apply_to_int", graph.fpmath_applies_to_int ? "true" : "false"},
                  {"input_ports", write_ids(graph.inputs())},
                  {"output_ports", write_ids(graph.outputs())},
                  {"graph", std::move(ops)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void save_json(const Graph& graph, const std::filesystem::path& file) {
  write_file(file, to_json(graph));
}

}  // namespace tenon
