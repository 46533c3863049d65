#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "passes/passes.hpp"
#include "tenon/partition.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

/// A whole graph, compiled and given memory as in a Session, but run one kernel at a time.
class Stepper {
 public:
  struct Step {
    const ir::Graph* graph;
    const ir::Node* node;
    const Call* call;
    std::string_view candidate;  ///< The kernel's name for `Options::disable`.
    std::span<void* const> bases;
    int threads;

    const std::string& implementation() const { return call->kernel->traits().implementation; }
    /// What a tensor of the call, which must not be packed, holds now. Inputs are numbered first.
    reference::Array load(size_t tensor) const;
  };

  /// Borrows the inputs.
  Stepper(const Graph& graph, std::span<const Partition> partitions, const Tensors& inputs,
          const Options& options, std::span<const passes::Pass> pipeline = passes::pipeline());
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() = default;

  /// In running order. The hoisted ones need to run only once.
  const std::vector<Step>& steps() const { return steps_; }
  void run(const Step& step);
  const Tensors& results() const { return results_; }

 private:
  struct Part {
    passes::Compilation compilation;
    std::vector<void*> bases = {};
  };

  void add_steps(Part& part);

  std::deque<Part> parts_;
  std::vector<Step> steps_;
  Tensors results_;
  Buffer arena_;
  Buffer staging_;
  std::vector<Buffer> kept_;
  std::vector<void*> pointers_;
};

/// What the graph calls the spec ops behind a node: their names, or else their kinds and ids.
std::vector<std::string> origin_names(const Graph& graph, const ir::Node& node);

}  // namespace tenon::tools
