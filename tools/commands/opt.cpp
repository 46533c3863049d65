#include <iostream>

#include "backend/import.hpp"
#include "backend/text_form.hpp"
#include "interface/files.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"
#include "tools/commands/commands.hpp"

namespace tenon::tools {
namespace {

using passes::Compilation;
using passes::Pass;

void list_passes() {
  for (const Pass& pass : passes::pipeline()) {
    std::cout << pass.name << (pass.optional ? "\n" : " (required)\n");
    if (pass.rules == nullptr) continue;
    for (const patterns::Rule& rule : pass.rules()) std::cout << "  " << rule.name << '\n';
  }
}

Compilation load_compilation(const std::string& source) {
  const Options options = Options().with_environment();
  if (!source.ends_with(".json") && std::filesystem::exists(source)) {
    constexpr size_t max_bytes = size_t{64} << 20U;
    const std::string text = read_file(source, max_bytes);
    const size_t start = text.find_first_not_of(" \t\r\n");
    if (start == std::string::npos) fail(Status::invalid_argument, source, " is empty");
    if (text[start] != '{')
      return {with_context([&] { return source; }, [&] { return ir::parse(text); }), options};
  }
  const Graph graph = load_graph(source);
  std::vector<Op> ops;
  for (const size_t index : graph.running_order())
    if (graph.ops()[index].kind != OpKind::End) ops.push_back(graph.ops()[index]);
  return {ir::import_ops(ops, graph.inputs(), graph.outputs()), options, graph.fpmath};
}

// Layouts and kernels hold only for the graph that they were chosen for, so from `assign_layouts`
// on, passes must keep the pipeline's order, and leave out none that is required.
void check_order(const Pass* previous, const Pass& pass) {
  const Pass* first_fixed = &pass_named("assign_layouts");
  const bool is_fixed = previous != nullptr && previous >= first_fixed;
  if (is_fixed && &pass <= previous)
    fail(Status::invalid_argument, pass.name, " cannot run after ", previous->name);
  std::vector<std::string_view> missing;
  for (const Pass* needed = is_fixed ? previous + 1 : first_fixed; needed < &pass; ++needed)
    if (!needed->optional) missing.push_back(needed->name);
  if (!missing.empty())
    fail(Status::invalid_argument, pass.name, " needs ", join(missing, ","), " to run first");
}

void check_start(const ir::Graph& graph, const Pass& first) {
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (node.as<ir::Spec>() != nullptr && first.run != passes::lower)
      fail(Status::invalid_argument, first.name,
           " needs lower to run first, for: ", print_node(graph, id));
    if (node.as<ir::Pack>() != nullptr || node.hoisted)
      fail(Status::invalid_argument,
           "text does not keep kernels, so start from before select_kernels, not from: ",
           print_node(graph, id));
  }
}

// Results are printed as numbers, which an input's name must not repeat.
void name_numbered_inputs(ir::Graph& graph) {
  for (const ir::Port& port : graph.inputs())
    if (graph.value(port.value).name.empty())
      ir::Rewriter(graph).set_name(port.value, cat("input_", port.id));
}

}  // namespace

const Pass& pass_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass& pass : passes::pipeline()) {
    if (pass.name == name) return pass;
    names.push_back(pass.name);
  }
  fail(Status::invalid_argument, "unknown pass \"", name, "\"; the passes are ", join(names));
}

int OptCommand::operator()() const {
  if (list) {
    list_passes();
    return 0;
  }
  if (file.empty()) fail(Status::invalid_argument, "opt needs a file, or --list");
  std::vector<Pass> chosen;
  const Pass* previous = nullptr;
  for (const std::string& name : passes) {
    const Pass& pass = pass_named(name);
    check_order(std::exchange(previous, &pass), pass);
    chosen.push_back(pass);
  }

  Compilation compilation = load_compilation(file);
  with_context([&] { return file; },
               [&] {
                 verify(compilation.graph, ir::Stage::imported);
                 if (!chosen.empty()) check_start(compilation.graph, chosen.front());
                 compile(compilation, chosen);
               });
  name_numbered_inputs(compilation.graph);
  std::cout << print(compilation.graph, ir::Names::renumbered);
  return 0;
}

}  // namespace tenon::tools
