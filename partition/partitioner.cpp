#include <unordered_map>
#include <unordered_set>

#include "interface/text.hpp"
#include "partition/carving.hpp"
#include "partition/dump.hpp"
#include "partition/out_of_memory.hpp"
#include "partition/state.hpp"
#include "passes/passes.hpp"
#include "patterns/fusions.hpp"

namespace tenon {
namespace {

// A misspelt name would silently switch nothing off.
void check_disabled_names(const Options& options) {
  if (options.disable.empty()) return;
  std::set<std::string_view> known{"in_place"};
  for (const patterns::Fusion& fusion : patterns::fusions()) known.insert(fusion.name);
  for (const kernels::Candidate& candidate : kernels::candidates())
    if (!candidate.op.empty()) known.insert(candidate.name);
  for (const passes::Pass& pass : passes::pipeline()) {
    if (pass.optional) known.insert(pass.name);
    if (pass.rules == nullptr) continue;
    for (const patterns::Rule& rule : pass.rules()) known.insert(rule.name);
  }
  for (const std::string& name : options.disable)
    if (!known.contains(name))
      fail(Status::invalid_argument, "cannot disable \"", name, "\": expected one of ",
           join(known));
}

std::string why_unsupported(const Op& op) {
  if (is_supported(op.kind)) return {};
  return cat(to_string(op), op.kind == OpKind::End
                                ? " only marks a value as needed, and has nothing to run"
                                : " is the framework's to run");
}

void find_ports(Partition::State& state, const Graph& graph,
                const std::unordered_map<Id, size_t>& all_uses) {
  std::unordered_set<Id> produced;
  std::unordered_map<Id, size_t> own_uses;
  for (const Op& op : state.ops) {
    for (const LogicalTensor& input : op.inputs)
      if (own_uses[input.id]++ == 0 && !produced.contains(input.id))
        state.inputs.push_back(graph.tensor(input.id));
    for (const LogicalTensor& output : op.outputs) produced.insert(output.id);
  }
  for (const Op& op : state.ops) {
    for (const LogicalTensor& output : op.outputs) {
      const auto uses = all_uses.find(output.id);
      if (uses == all_uses.end() || uses->second > own_uses[output.id])
        state.outputs.push_back(graph.tensor(output.id));
    }
  }
}

}  // namespace

std::vector<Partition> partition(const Graph& graph, Policy policy, const Options& options) try {
  const Options settled = options.with_environment();
  check_disabled_names(settled);
  if (settled.dump_data && settled.dump.empty())
    fail(Status::invalid_argument, "dump_data=1 needs a folder: add dump=DIR");
  const std::filesystem::path folder = settled.dump.empty() ? "" : dump_graph(graph, settled.dump);
  std::vector<Op> ops;
  std::unordered_map<Id, size_t> uses;
  ops.reserve(graph.ops().size());
  for (const size_t index : graph.running_order())
    for (const LogicalTensor& input : ops.emplace_back(graph.ops()[index]).inputs) ++uses[input.id];

  std::vector<Partition> partitions;
  for (const Group& group : carve(ops, settled.policy.value_or(policy), settled)) {
    auto state = std::make_shared<Partition::State>();
    state->pattern = group.pattern;
    state->why_unsupported = why_unsupported(ops[group.ops[0]]);
    state->options = settled;
    state->fpmath = graph.fpmath;
    state->fpmath_applies_to_int = graph.fpmath_applies_to_int;
    state->number = partitions.size();
    state->dump_folder = folder;
    for (const size_t index : group.ops) state->ops.push_back(std::move(ops[index]));
    find_ports(*state, graph, uses);
    partitions.emplace_back(std::move(state));
  }
  if (!folder.empty()) dump_partitioning(graph, partitions, folder);
  return partitions;
} catch (...) {
  rethrow_while("partitioning");
}

}  // namespace tenon
