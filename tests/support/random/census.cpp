#include "tests/support/random/census.hpp"

#include "backend/import.hpp"
#include "backend/text_form.hpp"
#include "interface/schemas/families.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "passes/passes.hpp"
#include "patterns/fusions.hpp"

namespace tenon::test {
namespace {

// A pass adds, erases or hoists nodes, or changes strides. This is much cheaper than printing.
Dims fingerprint(const ir::Graph& graph) {
  Dims numbers;
  for (ir::NodeId id = 0; id < graph.node_count(); ++id)
    numbers.push_back((graph.node(id).erased ? 2 : 0) + (graph.node(id).hoisted ? 1 : 0));
  for (ir::ValueId id = 0; id < graph.value_count(); ++id)
    if (graph.value(id).strides) numbers.append_range(*graph.value(id).strides);
  return numbers;
}

bool needs_rule(const passes::Pass& pass, std::string_view rule, passes::Compilation before,
                const ir::Graph& after) {
  before.options.disable.emplace(rule);
  pass.run(before);
  return print(before.graph, ir::Names::renumbered) != print(after, ir::Names::renumbered);
}

bool can_run(std::string_view name) {
  if (name == "quantize_recurrent") return kernels::best_isa() >= Isa::avx512_vnni;
  return name != "simd_quantized_rows" || kernels::best_isa() >= Isa::avx2;
}

}  // namespace

void Usage::add(const Partition& part, const CompiledPartition& code, const Options& options,
                FpMath fpmath, const Names& known) {
  passes::Compilation compilation(ir::import_ops(part.ops(), code.inputs(), part.outputs()),
                                  options, fpmath);
  for (const passes::Pass& pass : passes::pipeline()) {
    if (pass.run == passes::plan_memory || (pass.optional && !options.enabled(pass.name))) continue;
    Names untried;
    if (pass.rules != nullptr)
      for (const patterns::Rule& rule : pass.rules())
        if (!known.contains(rule.name)) untried.insert(rule.name);
    const auto before = untried.empty() ? std::nullopt : std::optional(compilation);
    const Dims earlier = fingerprint(compilation.graph);
    pass.run(compilation);
    if (fingerprint(compilation.graph) == earlier) continue;
    verify(compilation.graph, pass.leaves);
    if (pass.optional) passes.insert(pass.name);
    for (const std::string_view rule : untried)
      if (needs_rule(pass, rule, *before, compilation.graph)) rules.insert(rule);
  }
  for (const auto& [node, choice] : compilation.kernels) kernels.insert(choice->name);
}

void Census::add(const Graph& graph) {
  for (const Op& op : graph.ops()) {
    kinds.insert(op.kind);
    for (const LogicalTensor& output : op.outputs) types.insert(output.type);
  }
}

void Census::add(const Usage& more) {
  usage.passes.insert_range(more.passes);
  usage.rules.insert_range(more.rules);
  usage.kernels.insert_range(more.kernels);
}

std::vector<std::string> Census::gaps() const {
  std::vector<std::string> missing;
  const auto expect = [&](std::string_view what, const Names& reached, std::string_view name) {
    if (can_run(name) && !reached.contains(name)) missing.push_back(cat(what, " ", name));
  };
  for (const patterns::Fusion& fusion : patterns::fusions())
    expect("pattern", patterns, fusion.name);
  for (const passes::Pass& pass : passes::pipeline()) {
    if (pass.optional) expect("pass", usage.passes, pass.name);
    if (pass.rules == nullptr) continue;
    for (const patterns::Rule& rule : pass.rules()) expect("rule", usage.rules, rule.name);
  }
  for (const kernels::Candidate& candidate : kernels::candidates())
    expect("kernel", usage.kernels, candidate.name);
#define TENON_LIST_KIND(name) OpKind::name,
  for (const OpKind kind : {TENON_OP_KINDS(TENON_LIST_KIND)})
    if (!kinds.contains(kind)) missing.push_back(cat("op ", kind));
#undef TENON_LIST_KIND
  for (const DataType type : schema::any_type())
    if (!types.contains(type)) missing.push_back(cat("type ", type));
  return missing;
}

}  // namespace tenon::test
