#include "partition/ir_json.hpp"

#include <nlohmann/json.hpp>

#include "backend/text_form.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

Json write_field(const ir::Field& field) {
  return std::visit(
      [&]<class T>(const T* value) -> Json {
        // JSON has no programs, and no floats that are not finite.
        if constexpr (std::is_same_v<T, ir::Program> || std::is_same_v<T, float> ||
                      std::is_same_v<T, std::vector<float>>)
          return ir::print(field);
        else
          return *value;
      },
      field.value);
}

Json write_value(const ir::Graph& graph, ir::ValueId id) {
  const ir::Value& value = graph.value(id);
  Json json{{"id", id},
            {"name", value.name},
            {"dtype", name_of(value.type)},
            {"shape", value.shape},
            {"constant", value.constant}};
  if (value.strides) json["strides"] = *value.strides;
  if (value.packed_bytes != 0) json["packed_bytes"] = value.packed_bytes;
  return json;
}

Json write_node(const passes::Compilation& compilation, ir::NodeId id) {
  ir::Node node = compilation.graph.node(id);
  Json fields = Json::object();
  for (const ir::Field& field : ir::fields_of(node.op)) fields[field.name] = write_field(field);
  Json json{{"op", ir::name_of(node.op)}, {"fields", fields},        {"inputs", node.inputs},
            {"outputs", node.outputs},    {"origins", node.origins}, {"hoisted", node.hoisted}};
  if (const auto found = compilation.kernels.find(id); found != compilation.kernels.end()) {
    json["kernel"] = {{"name", found->second->name},
                      {"implementation", found->second->kernel->traits().implementation},
                      {"scratchpad_bytes", node.scratchpad_bytes}};
  }
  return json;
}

std::string name_of_base(const Executable& code, size_t base) {
  if (base == Executable::arena_base) return "arena";
  if (base == Executable::staging_base) return "staging";
  if (base < code.output_base(0))
    return cat("input ", code.inputs[base - Executable::input_base(0)].id);
  const size_t past_inputs = base - code.output_base(0);
  return past_inputs < code.outputs.size() ? cat("output ", code.outputs[past_inputs].id)
                                           : cat("constant ", past_inputs - code.outputs.size());
}

Json write_call(const Executable& code, const Call& call) {
  const auto write = [&](Location at) {
    return Json{{"base", name_of_base(code, at.base)}, {"offset", at.offset}};
  };
  Json json{{"implementation", call.kernel->traits().implementation}};
  for (size_t i = 0; i < call.tensors.size(); ++i)
    json[i < call.input_count ? "inputs" : "outputs"].push_back(write(call.tensors[i]));
  json["scratchpad"] = write(call.scratchpad);
  return json;
}

Json write_memory_plan(const Executable& code) {
  Json json{{"arena_bytes", code.arena_bytes}, {"staging_bytes", code.staging_bytes}};
  for (const HoistedCall& hoisted : code.hoisted)
    json["hoisted_calls"].emplace_back(write_call(code, hoisted.call))["kept_bytes"] =
        hoisted.kept_bytes;
  for (const Call& call : code.calls) json["calls"].push_back(write_call(code, call));
  return json;
}

}  // namespace

std::string to_json(const passes::Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  Json json;
  for (const ir::Port& port : graph.inputs()) {
    json["inputs"].push_back({{"tensor", port.id}, {"value", port.value}});
    json["values"].push_back(write_value(graph, port.value));
  }
  for (const ir::NodeId id : graph.schedule()) {
    json["nodes"].push_back(write_node(compilation, id));
    for (const ir::ValueId output : graph.node(id).outputs)
      json["values"].push_back(write_value(graph, output));
  }
  for (const ir::Port& port : graph.outputs())
    json["outputs"].push_back({{"tensor", port.id}, {"value", port.value}});
  if (compilation.executable.base_count != 0)
    json["memory_plan"] = write_memory_plan(compilation.executable);
  return json.dump(2) + "\n";
}

}  // namespace tenon
