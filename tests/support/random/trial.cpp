#include "tests/support/random/trial.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "interface/text.hpp"
#include "passes/passes.hpp"
#include "patterns/fusions.hpp"
#include "tests/support/conditioning.hpp"
#include "tests/support/thread_count.hpp"
#include "tools/support/samples.hpp"

namespace tenon::test {
namespace {

Graph with_wildcards(const Graph& graph, const std::set<Id>& wildcards) {
  Graph result;
  result.fpmath = graph.fpmath;
  for (Op op : graph.ops()) {
    if (wildcards.contains(op.id)) {
      op.kind = OpKind::Wildcard;
      op.attributes = {};
    }
    result.add(std::move(op));
  }
  return result;
}

bool may_have_compressed_weights(const Graph& graph) {
  const auto has = [&](OpKind kind) { return std::ranges::contains(graph.ops(), kind, &Op::kind); };
  return has(OpKind::MatMul) && has(OpKind::DynamicDequantize);
}

Setting without(Setting setting, std::string_view name) {
  setting.options.disable.emplace(name);
  return setting;
}

// One of the kernels in use, or else of the rules that may be.
std::string_view one_more_switch(const Usage& usage, unsigned seed) {
  std::mt19937 random(~seed);
  std::vector<std::string_view> names{"in_place"};
  if (random() % 3 != 0) {
    names.append_range(usage.kernels);
    std::erase(names, "reference");
  } else {
    for (const passes::Pass& pass : passes::pipeline())
      if (pass.rules != nullptr && usage.passes.contains(pass.name))
        for (const patterns::Rule& rule : pass.rules()) names.push_back(rule.name);
  }
  return names[random() % names.size()];
}

}  // namespace

Setting random_setting(const Graph& graph, unsigned seed) {
  std::mt19937 random(seed ^ 0x55555555U);
  const auto one_in = [&](unsigned odds) { return random() % odds == 0; };
  Setting setting;
  if (one_in(4)) setting.threads = one_in(2) ? 2 : 3;
  if (one_in(6)) setting.options.max_isa = one_in(2) ? Isa::baseline : Isa::avx2;
  setting.options.int8_activations = may_have_compressed_weights(graph) && one_in(3);
  if (one_in(5))
    for (const Op& op : graph.ops())
      if (op.kind != OpKind::End && one_in(6)) setting.wildcards.insert(op.id);
  return setting;
}

std::string replay_command(const std::filesystem::path& file, const Setting& setting) {
  const Options& options = setting.options;
  return cat("OMP_NUM_THREADS=", setting.threads, " TENON_OPTIONS=policy=", setting.policy,
             options.max_isa != Options().max_isa ? cat(",max_isa=", options.max_isa) : "",
             options.int8_activations ? ",int8_activations=1" : "",
             options.disable.empty() ? "" : cat(",disable=", join(options.disable, "+")),
             " tenon run '", file.string(), "' --check");
}

Trial::Trial(Graph graph) : graph_(std::move(graph)) {
  const ThreadCount threads(1);
  tools::add_sample_inputs(graph_, inputs_);
  expected_ = tools::reference_outputs(graph_, inputs_);
}

std::string Trial::judge(const tools::Values& outputs, const Options& options) {
  for (tools::Comparison comparison : tools::compare(graph_, expected_, outputs)) {
    // As `tenon run --check` does when the environment has this option.
    if (options.int8_activations) comparison.tolerance = std::max(comparison.tolerance, 0.03);
    if (comparison.matches()) continue;
    if (rounding_errors_.empty()) {
      const ThreadCount threads(1);
      rounding_errors_ = rounding_errors(graph_, inputs_, expected_, 24, options.int8_activations);
    }
    const double explained = rounding_errors_.at(comparison.output);
    // Where rounding leaves no digit, the size of the error is a matter of chance.
    const bool is_all_noise = explained >= 1 && std::isfinite(comparison.error);
    if (!is_all_noise && !(comparison.error <= 3 * explained))
      return cat(to_string(comparison), "; rounding explains ", explained);
    ill_conditioned_ = true;
  }
  return {};
}

std::optional<Fault> Trial::run(const Setting& setting, const Filter& filter, Usage* usage,
                                const Names& known_rules) {
  const ThreadCount threads(setting.threads);
  GuardedRun how{.in_place = true};
  if (usage != nullptr)
    how.observe = [&](const Partition& part, const CompiledPartition& code) {
      usage->add(part, code, setting.options, graph_.fpmath, known_rules);
    };
  std::string what;
  try {
    const std::vector<Partition> partitions =
        setting.wildcards.empty()
            ? partition(graph_, setting.policy, setting.options)
            : partition(with_wildcards(graph_, setting.wildcards), setting.policy, setting.options);
    if (filter && !filter(partitions)) return std::nullopt;
    ++runs_;
    what = judge(run_partitions(graph_, partitions, inputs_, how), setting.options);
  } catch (const std::exception& error) {
    what = error.what();
  }
  return what.empty() ? std::nullopt : std::optional(Fault{setting, what});
}

std::optional<Fault> Trial::run(const Setting& setting) { return run(setting, {}, nullptr, {}); }

std::optional<Fault> Trial::run_every_way(const Setting& base, unsigned seed, Census& census) {
  census.add(graph_);
  if (!base.wildcards.empty()) census.kinds.insert(OpKind::Wildcard);
  // Each policy only merges the partitions of the next, so as many partitions are the same ones.
  std::set<size_t> counts;
  const Filter are_new = [&](const std::vector<Partition>& partitions) {
    for (const patterns::Fusion& fusion : patterns::fusions())
      if (std::ranges::contains(partitions, fusion.name, &Partition::pattern))
        census.patterns.insert(fusion.name);
    return counts.insert(partitions.size()).second;
  };
  Usage usage;
  for (const Policy policy : {Policy::max, Policy::fusion, Policy::debug}) {
    Setting setting = base;
    setting.policy = policy;
    if (auto fault =
            run(setting, are_new, policy == base.policy ? &usage : nullptr, census.usage.rules))
      return fault;
  }
  census.add(usage);
  for (const std::string_view pass : usage.passes)
    if (auto fault = run(without(base, pass))) return fault;

  // Some kernels run only where the one ahead of them is switched off.
  const std::string_view name = one_more_switch(usage, seed);
  const bool seeks_kernels = census.usage.kernels.size() < kernels::candidates().size();
  auto fault = run(without(base, name), {}, seeks_kernels ? &usage : nullptr, census.usage.rules);
  census.add(usage);
  return fault;
}

}  // namespace tenon::test
