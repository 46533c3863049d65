#include "tools/support/drawing.hpp"

#include <map>

#include "backend/import.hpp"
#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "tenon/partition.hpp"

namespace tenon::tools {
namespace {

using enum Picture::Look;

std::string type_of(const ir::Value& value) {
  if (value.packed_bytes > 0) return cat(value.type, value.shape, " packed");
  return to_string(LogicalTensor{0, value.type, value.shape, value.strides});
}

// Unit strides and empty padding are on most convolutions, and would hide what differs.
bool is_plain(const ir::Field& field) {
  const auto* const* dims = std::get_if<Dims*>(&field.value);
  const auto all_are = [&](int64_t usual) {
    return std::ranges::all_of(**dims, [&](int64_t value) { return value == usual; });
  };
  if (dims == nullptr) return false;
  if (field.name == "strides" || field.name == "dilations") return all_are(1);
  return field.name.starts_with("pads_") && all_are(0);
}

// The fields that are not at their defaults: each program on a line of its own, after the others.
std::vector<std::string> notes_on(ir::Operation op) {
  ir::Operation blank = ir::operation_named(ir::name_of(op)).value();
  const ir::Fields fields = ir::fields_of(op);
  const ir::Fields defaults = ir::fields_of(blank);
  std::vector<std::string> settings;
  std::vector<std::string> notes;
  for (size_t i = 0; i < fields.size(); ++i)
    if (print(fields[i]) != print(defaults[i]) && !is_plain(fields[i]))
      (std::holds_alternative<ir::Program*>(fields[i].value) ? notes : settings)
          .push_back(cat(fields[i].name, "=", print(fields[i])));
  if (!settings.empty()) notes.insert(notes.begin(), join(settings));
  return notes;
}

class Drawing {
 public:
  explicit Drawing(const Graph& graph) : graph_(graph) {
    for (const LogicalTensor& input : graph.inputs())
      if (input.property != Property::constant) sources_[input.id] = add_port("input", input.id);
  }

  void add_ops(const Partition& part) {
    Picture::Group& group = add_group(part);
    for (const Op& op : part.ops()) {
      Picture::Box box{cat("op_", op.id), work, cat(op.kind)};
      box.notes.push_back(op.name.empty() ? cat("op ", op.id) : op.name);
      std::vector<std::string> constants;
      for (const LogicalTensor& input : op.inputs)
        connect(source_of(input.id), box, to_string(graph_.tensor(input.id)), constants);
      if (!constants.empty() && constants.size() == op.inputs.size()) box.look = faint;
      for (const LogicalTensor& output : op.outputs) sources_[output.id] = box.key;
      add_box(group, std::move(box), constants);
    }
  }

  void add_nodes(const Partition& part, const passes::Compilation& compilation) {
    const ir::Graph& graph = compilation.graph;
    Picture::Group& group = add_group(part);
    std::vector<std::string> sources(graph.value_count());
    for (const ir::Port& port : graph.inputs()) sources[port.value] = source_of(port.id);
    for (const ir::NodeId id : graph.schedule()) {
      const ir::Node& node = graph.node(id);
      if (std::ranges::all_of(node.outputs, [&](ir::ValueId output) {
            return graph.value(output).constant && !graph.value(output).is_output();
          }))
        continue;
      Picture::Box box{cat("node_", picture_.groups.size(), "_", id),
                       ir::is_view(node.op) ? faint : work, cat(ir::name_of(node.op)),
                       notes_on(node.op)};
      if (const auto chosen = compilation.kernels.find(id); chosen != compilation.kernels.end())
        box.notes.push_back(cat("kernel ", chosen->second->kernel->traits().implementation));
      std::vector<std::string> constants;
      for (const ir::ValueId input : node.inputs)
        connect(sources[input], box, type_of(graph.value(input)), constants);
      for (const ir::ValueId output : node.outputs) sources[output] = box.key;
      add_box(group, std::move(box), constants);
    }
    for (const ir::Port& port : graph.outputs()) sources_[port.id] = sources[port.value];
  }

  Picture finish() {
    for (const LogicalTensor& output : graph_.outputs()) {
      const std::string port = add_port("output", output.id);
      if (const std::string source = source_of(output.id); !source.empty())
        picture_.arrows.push_back({source, port, to_string(output)});
    }
    return std::move(picture_);
  }

 private:
  // Empty for a constant.
  std::string source_of(Id tensor) { return sources_[tensor]; }

  std::string add_port(std::string_view side, Id id) {
    return picture_.ports.emplace_back(cat(side, "_", id), port, cat(side, " ", id)).key;
  }

  Picture::Group& add_group(const Partition& part) {
    return picture_.groups.emplace_back(
        part.supported() ? cat(supported_++, ": ", part.pattern()) : "framework", part.supported());
  }

  void connect(const std::string& source, const Picture::Box& box, const std::string& type,
               std::vector<std::string>& constants) {
    if (source.empty())
      constants.push_back(type);
    else
      picture_.arrows.push_back({source, box.key, type});
  }

  static void add_box(Picture::Group& group, Picture::Box box,
                      const std::vector<std::string>& constants) {
    if (!constants.empty()) box.notes.push_back("const " + join(constants));
    group.boxes.push_back(std::move(box));
  }

  const Graph& graph_;
  Picture picture_;
  std::map<Id, std::string> sources_;  // The key of the box that makes each tensor.
  size_t supported_ = 0;
};

}  // namespace

Picture draw_partitions(const Graph& graph, Policy policy) {
  Drawing drawing(graph);
  for (const Partition& part : partition(graph, policy))
    if (part.ops().front().kind != OpKind::End) drawing.add_ops(part);
  return drawing.finish();
}

Picture draw_after(const Graph& graph, Policy policy, std::span<const passes::Pass> passes) {
  Drawing drawing(graph);
  std::map<Id, LogicalTensor> compiled;
  for (const Partition& part : partition(graph, policy)) {
    if (!part.supported()) continue;
    // As in a run, a partition takes the layouts that those before it chose.
    std::vector<LogicalTensor> inputs = part.inputs();
    for (LogicalTensor& input : inputs)
      if (compiled.contains(input.id)) input = compiled.at(input.id);
    const CompiledPartition code = part.compile(inputs);
    for (const LogicalTensor& output : code.outputs()) compiled[output.id] = output;

    passes::Compilation compilation(ir::import_ops(part.ops(), inputs, part.outputs()),
                                    Options().with_environment(), graph.fpmath);
    passes::compile(compilation, passes);
    drawing.add_nodes(part, compilation);
  }
  return drawing.finish();
}

}  // namespace tenon::tools
