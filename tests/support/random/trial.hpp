#pragma once

#include <filesystem>
#include <optional>

#include "tests/support/guarded_run.hpp"
#include "tests/support/random/census.hpp"

namespace tenon::test {

/// One way to run a graph.
struct Setting {
  Policy policy = Policy::max;
  Options options = {};
  int threads = 1;
  /// Tenon sees these ops as Wildcards, and the harness runs them.
  std::set<Id> wildcards = {};
};

/// Threads, options and Wildcards that suit the graph.
Setting random_setting(const Graph& graph, unsigned seed);
/// The shell command that runs the file in this way, but with no Wildcards.
std::string replay_command(const std::filesystem::path& file, const Setting& setting);

struct Fault {
  Setting setting;
  std::string what;
};

/// A graph with the inputs that `tenon run` would give it, and the reference's outputs.
class Trial {
 public:
  explicit Trial(Graph graph);

  /// What is wrong with the outputs that Tenon gives, or what it throws.
  std::optional<Fault> run(const Setting& setting);
  /// Runs under every policy, without each pass that changes the graph, and without one of its
  /// rules or kernels, which `seed` picks. Stops at the first fault.
  std::optional<Fault> run_every_way(const Setting& base, unsigned seed, Census& census);

  /// What is wrong with these outputs, or nothing.
  std::string judge(const tools::Values& outputs, const Options& options = {});

  const tools::Tensors& inputs() const { return inputs_; }
  int runs() const { return runs_; }
  /// Whether an output was beyond the tolerance, but no further than rounding errors can take it.
  bool was_ill_conditioned() const { return ill_conditioned_; }

 private:
  /// Is shown the partitions, and returns whether to run them.
  using Filter = std::function<bool(const std::vector<Partition>&)>;
  std::optional<Fault> run(const Setting& setting, const Filter& filter, Usage* usage,
                           const Names& known_rules);

  Graph graph_;
  tools::Tensors inputs_;
  tools::Values expected_;
  std::map<Id, double> rounding_errors_;  ///< Found at the first mismatch.
  int runs_ = 0;
  bool ill_conditioned_ = false;
};

}  // namespace tenon::test
