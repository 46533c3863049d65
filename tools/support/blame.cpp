#include "tools/support/blame.hpp"

#include <algorithm>
#include <format>

#include "interface/text.hpp"
#include "kernels/reference/evaluate.hpp"
#include "tools/support/check.hpp"
#include "tools/support/printable.hpp"
#include "tools/support/progress.hpp"
#include "tools/support/stepper.hpp"

namespace tenon::tools {
namespace {

using reference::Array;

class Investigation {
 public:
  Investigation(const Graph& graph, const Tensors& inputs, Policy policy,
                std::span<const passes::Pass> pipeline)
      : graph_(graph),
        inputs_(inputs),
        pipeline_(pipeline),
        partitions_(partition(graph, policy)),
        tolerance_(tolerance_of(graph)),
        outputs_(reference_outputs(graph, inputs, [&](Id id, const Array& values) {
          tensors_.try_emplace(cat("t", id), id, values);
        })) {}

  std::optional<Blame::Culprit> find_culprit() {
    Stepper stepper(graph_, partitions_, inputs_, options_, pipeline_);
    Progress progress("checking each kernel", static_cast<double>(stepper.steps().size()));
    for (const Stepper::Step& step : stepper.steps()) {
      if (const std::optional<Fault> fault = run_and_check(stepper, step))
        return Blame::Culprit{std::string(ir::name_of(step.node->op)),
                              std::string(step.candidate),
                              step.implementation(),
                              origin_names(graph_, *step.node),
                              fault->error,
                              fault->tensor};
      progress.advance();
    }
    return std::nullopt;
  }

  std::vector<Blame::Remedy> find_remedies(const std::optional<Blame::Culprit>& culprit) const {
    std::vector<Blame::Remedy> remedies;
    const auto attempt = [&](std::string_view name, std::string what) {
      const bool mends = matches_without(name);
      if (mends) remedies.push_back({std::string(name), std::move(what)});
      return mends;
    };
    Progress progress("doing without each pass", static_cast<double>(pipeline_.size()));
    if (culprit && !culprit->tensor) attempt(culprit->candidate, "a kernel");
    for (const passes::Pass& pass : pipeline_) {
      const bool suspect = !pass.optional || attempt(pass.name, "a pass");
      if (suspect && pass.rules != nullptr)
        for (const patterns::Rule& rule : pass.rules())
          attempt(rule.name, cat("a rule of ", pass.name));
      progress.advance();
    }
    attempt("in_place", "a part of plan_memory");
    return remedies;
  }

  bool outputs_match() const { return outputs_match(options_); }

 private:
  struct Fault {
    double error;
    std::optional<Id> tensor = {};
  };

  std::optional<Fault> run_and_check(Stepper& stepper, const Stepper::Step& step) {
    const ir::Graph& graph = *step.graph;
    const ir::Node& node = *step.node;
    // They are read first, as the kernel may overwrite them.
    std::vector<Array> inputs;
    for (const ir::ValueId input : node.inputs) {
      const auto packed = before_packing_.find(&graph.value(input));
      inputs.push_back(packed == before_packing_.end() ? step.load(inputs.size()) : packed->second);
    }
    stepper.run(step);
    // Only its reader understands a packed form, so a wrong one shows there.
    if (node.as<ir::Pack>() != nullptr) {
      before_packing_[&graph.output_of(node)] = std::move(inputs[0]);
      return std::nullopt;
    }
    const std::vector<Array> expected =
        reference::evaluate(node.op, {inputs.begin(), inputs.end()}, graph.output_types(node));
    for (size_t i = 0; i < expected.size(); ++i) {
      const Array actual = step.load(inputs.size() + i);
      if (const double error = relative_error(expected[i], actual); error > tolerance_)
        return Fault{error};
      if (const auto fault = check_against_spec(graph, node.outputs[i], actual)) return fault;
    }
    return std::nullopt;
  }

  // A rewrite hands a tensor's name on to the value that replaces it, which may be a view.
  std::optional<Fault> check_against_spec(const ir::Graph& graph, ir::ValueId id,
                                          const Array& actual) const {
    const ir::Value& value = graph.value(id);
    if (const auto named = tensors_.find(value.name); named != tensors_.end()) {
      const auto& [tensor, expected] = named->second;
      if (const double error = relative_error(expected, actual); error > tolerance_)
        return Fault{error, tensor};
    }
    for (const ir::NodeId user : value.users) {
      const ir::Node& view = graph.node(user);
      if (!ir::is_view(view.op)) continue;
      const Array seen = reference::evaluate(view.op, {actual}, graph.output_types(view))[0];
      if (const auto fault = check_against_spec(graph, view.outputs[0], seen)) return fault;
    }
    return std::nullopt;
  }

  bool matches_without(std::string_view name) const {
    Options options = options_;
    return options.disable.emplace(name).second && outputs_match(options);
  }

  bool outputs_match(const Options& options) const {
    Stepper stepper(graph_, partitions_, inputs_, options, pipeline_);
    for (const Stepper::Step& step : stepper.steps()) stepper.run(step);
    return std::ranges::all_of(compare(graph_, outputs_, outputs_in(graph_, stepper.results())),
                               &Comparison::matches);
  }

  const Graph& graph_;
  const Tensors& inputs_;
  std::span<const passes::Pass> pipeline_;
  Options options_ = Options().with_environment();
  std::vector<Partition> partitions_;
  double tolerance_;
  std::map<std::string, std::pair<Id, Array>> tensors_;  // By their names in the IR.
  Values outputs_;
  std::map<const ir::Value*, Array> before_packing_;
};

std::string describe(const Blame::Culprit& culprit) {
  const std::string error = std::format("relative error {:.2g}", culprit.error);
  return cat("first to go wrong: ", culprit.op, " (", culprit.implementation, ")",
             culprit.origins.empty() ? "" : " for ", printable(join(culprit.origins, " ")), "\n  ",
             culprit.tensor ? cat("it is right for its own inputs, but tensor ", *culprit.tensor,
                                  " has ", error, ": a rewrite is wrong, or rounding adds up")
                            : cat("on its own inputs it has ", error,
                                  ": the kernel is wrong, or these inputs magnify rounding"),
             "\n");
}

}  // namespace

Blame blame(const Graph& graph, const Tensors& inputs, Policy policy,
            std::span<const passes::Pass> pipeline) {
  Investigation investigation(graph, inputs, policy, pipeline);
  const std::optional<Blame::Culprit> culprit = investigation.find_culprit();
  // A fault that does not come again would seem to be mended by anything.
  if (investigation.outputs_match()) return {culprit, {}};
  return {culprit, investigation.find_remedies(culprit)};
}

std::string to_string(const Blame& blame) {
  std::string text =
      blame.culprit ? describe(*blame.culprit) : "run one by one, no kernel goes wrong\n";
  for (const auto& [name, what] : blame.remedies)
    text += cat("mended by disable=", name, " (", what, ")\n");
  if (blame.culprit && blame.remedies.empty()) text += "disabling no single pass mends it\n";
  return text;
}

}  // namespace tenon::tools
