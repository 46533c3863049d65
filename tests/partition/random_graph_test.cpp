#include "tests/support/random_graph.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include <gmock/gmock.h>

#include "backend/import.hpp"
#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "tenon/json.hpp"
#include "tests/support/random/shrink.hpp"
#include "tests/support/random/trial.hpp"

namespace tenon::test {
namespace {

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoul(value);
}

// While it lives, a crash first prints the seed.
class CrashNote {
 public:
  explicit CrashNote(unsigned seed) {
    note = cat("crashed on TENON_RANDOM_SEED=", seed, "\n");
    struct sigaction action{};
    action.sa_handler = [](int) {
      restore();  // The signal comes again, for whoever handled it before.
      std::ignore = write(STDERR_FILENO, note.data(), note.size());
    };
    for (size_t i = 0; i < signals.size(); ++i) sigaction(signals.at(i), &action, &earlier.at(i));
  }
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote() { restore(); }

 private:
  static void restore() {
    for (size_t i = 0; i < signals.size(); ++i) sigaction(signals.at(i), &earlier.at(i), nullptr);
  }

  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
  static inline std::array<struct sigaction, signals.size()> earlier;
  static inline std::string note;
};

std::string text_of(const Graph& graph) {
  std::vector<Op> ops = graph.ops();
  std::erase_if(ops, [](const Op& op) { return op.kind == OpKind::End; });
  return ir::print(ir::import_ops(ops, graph.inputs(), graph.outputs()));
}

// Saves the graph, and says how to replay it.
std::string saved(unsigned seed, const Graph& graph, const Setting& setting) {
  const std::filesystem::path file = testing::TempDir() + cat("tenon-random-", seed, ".json");
  save_json(graph, file);
  return cat(text_of(graph), replay_command(file, setting), "\n",
             setting.wildcards.empty()
                 ? ""
                 : cat("with Wildcards here for the ops ", join(setting.wildcards), "\n"));
}

std::string shrunk(unsigned seed, const Graph& graph, Fault fault) {
  const auto still_fails = [&](const Graph& smaller, const Setting& setting) {
    const std::optional<Fault> found = Trial(smaller).run(setting);
    if (found) fault = *found;
    return found.has_value();
  };
  const std::string first = fault.what;
  Graph small = shrink(graph, [&](const Graph& g) { return still_fails(g, fault.setting); });
  Setting plain = fault.setting;
  plain.wildcards.clear();
  still_fails(small, plain);
  return cat("seed ", seed, ": ", first, "\nshrunk: ", fault.what, "\n",
             saved(seed, small, fault.setting));
}

// TENON_RANDOM_GRAPHS sets how many graphs are tried, and TENON_RANDOM_SEED the first of them.
TEST(RandomGraphs, MatchTheReferenceInEveryWayAndReachEverything) {
  constexpr unsigned usual = 800;
  const unsigned first = from_environment("TENON_RANDOM_SEED", 0);
  const unsigned count = from_environment("TENON_RANDOM_GRAPHS", usual);
  Census census;
  unsigned runs = 0;
  unsigned threaded = 0;
  unsigned ill_conditioned = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const CrashNote note(seed);
    const Graph graph = random_graph(seed);
    const Setting setting = random_setting(graph, seed);
    if (count == 1) std::cout << saved(seed, graph, setting) << std::flush;
    Trial trial(graph);
    if (const std::optional<Fault> fault = trial.run_every_way(setting, seed, census))
      ADD_FAILURE() << shrunk(seed, graph, *fault);
    runs += trial.runs();
    threaded += setting.threads > 1 ? 1 : 0;
    ill_conditioned += trial.was_ill_conditioned() ? 1 : 0;
  }
  std::cout << cat(count, " graphs in ", runs, " runs; ", threaded, " on several threads; ",
                   ill_conditioned, " with an ill-conditioned output\n");
  EXPECT_LE(ill_conditioned, 3 + (count / 100));

  // Which kernels a graph gets depends on the CPU, and on the size of its cache.
  const bool is_known_to_reach_all = first == 0 && count >= usual &&
                                     kernels::best_isa() == Isa::avx2 &&
                                     kernels::l2_cache_bytes() == 512 << 10;
  if (is_known_to_reach_all || count >= 10000) {
    EXPECT_THAT(census.gaps(), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace tenon::test
