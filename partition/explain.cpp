#include <cctype>
#include <unordered_map>

#include "backend/import.hpp"
#include "interface/text.hpp"
#include "partition/near_misses.hpp"
#include "partition/out_of_memory.hpp"
#include "passes/passes.hpp"
#include "tenon/partition.hpp"

namespace tenon {
namespace {

std::string label_of(const Op& op) {
  if (!op.name.empty()) return op.name;
  std::string label = cat(op.kind, "_", op.id);
  for (char& letter : label) letter = static_cast<char>(std::tolower(letter));
  return label;
}

class Explainer {
 public:
  Explainer(const Graph& graph, Options options)
      : options_(std::move(options)), fpmath_(graph.fpmath) {
    for (const Op& op : graph.ops()) labels_[op.id] = label_of(op);
  }

  std::string run(std::span<const Partition> partitions, Policy policy) && {
    misses_ = misses_of_patterns(partitions, policy);
    for (size_t i = 0; i < partitions.size(); ++i) add_partition(i, partitions[i]);
    text_ += misses_.empty() ? "no near misses\n" : "near misses\n";
    std::set<std::pair<Id, Id>> told;
    for (const auto& [producer, consumer, tensor, reason] : misses_)
      if (told.emplace(producer, consumer).second)
        text_ += cat("  ", labels_.at(producer), " and ", labels_.at(consumer),
                     " not fused: tensor ", tensor, " ", reason, "\n");
    return std::move(text_);
  }

 private:
  void add_partition(size_t number, const Partition& part) {
    if (!part.supported()) {
      text_ += cat("partition ", number, " (unsupported): ", part.why_unsupported(), "\n");
      return;
    }
    const size_t ops = part.ops().size();
    text_ +=
        cat("partition ", number, " (", part.pattern(), "): ", ops, ops == 1 ? " op\n" : " ops\n");
    std::vector<LogicalTensor> inputs;
    for (const LogicalTensor& input : part.inputs()) {
      inputs.push_back(compiled_.contains(input.id) ? compiled_.at(input.id) : input);
      if (inputs.back().has_full_shape()) continue;
      text_ += cat("  not compiled: tensor ", input.id, " has no full shape\n");
      return;
    }

    passes::Compilation compilation(ir::import_ops(part.ops(), inputs, part.outputs()), options_,
                                    fpmath_);
    const auto all = passes::pipeline();
    const auto layouts = std::ranges::find(all, ir::Stage::laid_out, &passes::Pass::leaves);
    passes::compile(compilation, {all.begin(), layouts});
    std::ranges::copy(misses_of_passes(part, compilation.graph), std::back_inserter(misses_));
    passes::compile(compilation, {layouts, all.end()});

    for (const ir::NodeId id : compilation.graph.schedule())
      if (const ir::Node& node = compilation.graph.node(id); !ir::is_view(node.op))
        add_kernel(node, *compilation.kernels.at(id));
    add_memory(compilation.executable);
    for (const LogicalTensor& output : compilation.executable.outputs)
      compiled_[output.id] = output;
  }

  void add_kernel(const ir::Node& node, const kernels::Choice& choice) {
    std::vector<std::string_view> origins;
    for (const Id origin : node.origins) origins.push_back(labels_.at(origin));
    text_ += cat("  ", node.hoisted ? "once " : "", ir::name_of(node.op), " by ",
                 choice.kernel->traits().implementation, origins.empty() ? "" : ": ", join(origins),
                 "\n");
    for (const auto& [candidate, reason] : choice.refusals)
      text_ += cat("    ", candidate, " refused: ", reason, "\n");
  }

  void add_memory(const Executable& code) {
    size_t packed_bytes = 0;
    for (const HoistedCall& hoisted : code.hoisted) packed_bytes += hoisted.kept_bytes;
    text_ += cat("  memory: ", code.arena_bytes, " bytes of arena, ", packed_bytes,
                 " bytes of packed constants\n");
  }

  Options options_;
  FpMath fpmath_;
  std::unordered_map<Id, std::string> labels_;
  std::unordered_map<Id, LogicalTensor> compiled_;  // Outputs, with the layouts chosen for them.
  std::vector<NearMiss> misses_;
  std::string text_;
};

}  // namespace

std::string explain(const Graph& graph, Policy policy, const Options& options) try {
  const Options settled = options.with_environment();
  return Explainer(graph, settled)
      .run(partition(graph, policy, options), settled.policy.value_or(policy));
} catch (...) {
  rethrow_while("explaining");
}

}  // namespace tenon
