// The harness of the random graphs, on faults that are put there for it to find.

#include "tests/support/random/shrink.hpp"

#include <cstdlib>

#include <gmock/gmock.h>

#include "interface/dims.hpp"
#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tenon/builder.hpp"
#include "tenon/json.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/random/trial.hpp"
#include "tests/support/random_graph.hpp"
#include "tests/support/scratch_folder.hpp"

namespace tenon::test {
namespace {

using namespace types;
using testing::HasSubstr;

// As a pass would that forgets which side of a Subtract a product is on.
Graph with_swapped_sides(const Graph& graph) {
  std::set<Id> products;
  Graph faulty;
  for (Op op : graph.ops()) {
    if (op.kind == OpKind::MatMul) products.insert(op.outputs[0].id);
    if (op.kind == OpKind::Subtract && products.contains(op.inputs[0].id))
      std::swap(op.inputs[0], op.inputs[1]);
    faulty.add(std::move(op));
  }
  return faulty;
}

bool shows_the_fault(const Graph& graph) {
  Trial trial(graph);
  return !trial.judge(run_guarded(with_swapped_sides(graph), trial.inputs(), Policy::max)).empty();
}

Graph large_graph_with_the_fault() {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Graph graph = random_graph(seed);
    if (graph.ops().size() > 12 && with_swapped_sides(graph).ops() != graph.ops() &&
        shows_the_fault(graph))
      return graph;
  }
  return {};
}

TEST(Shrink, LeavesOnlyWhatAFaultNeedsInAFileThatTheCommandRuns) {
  const Graph large = large_graph_with_the_fault();
  ASSERT_FALSE(large.ops().empty());
  const ScratchFolder scratch;
  save_json(shrink(large, shows_the_fault), "small.json");

  const Graph small = load_json("small.json");
  EXPECT_TRUE(shows_the_fault(small));
  EXPECT_THAT(small.ops(), testing::ElementsAre(testing::Field(&Op::kind, OpKind::MatMul),
                                                testing::Field(&Op::kind, OpKind::Subtract)));
  for (const LogicalTensor& input : small.inputs()) EXPECT_EQ(element_count(*input.shape), 1);

  const Setting setting{Policy::fusion, Options().set("disable=fuse+in_place,max_isa=baseline"), 2};
  const std::string line =
      cat("PATH='" TENON_COMMAND_FOLDER "' ", replay_command("small.json", setting), " >out");
  EXPECT_EQ(std::system(line.c_str()), 0) << line;  // NOLINT(*-command-processor)
  EXPECT_THAT(read_file("out", 1000), HasSubstr("matches"));
}

TEST(Trial, ExcusesOnlyWhatRoundingExplains) {
  Builder b;
  const auto x = b.input(f32, {64});
  const auto large = b.op(OpKind::Constant, {}, {attr::value(1e4F)});
  const auto cancelled = b.subtract(b.add(x, large), large);
  const auto plain = b.tanh(x);
  const Graph graph = b.finish();
  const auto judge_scaled = [&](Id id, double factor) {
    Trial trial(graph);
    tools::Values outputs = tools::reference_outputs(graph, trial.inputs());
    for (double& value : outputs.at(id).data) value *= factor;
    const bool faulty = !trial.judge(outputs).empty();
    return std::pair(faulty, trial.was_ill_conditioned());
  };
  EXPECT_EQ(judge_scaled(plain.id, 1), std::pair(false, false));
  EXPECT_EQ(judge_scaled(plain.id, 1.001), std::pair(true, false));
  EXPECT_EQ(judge_scaled(cancelled.id, 1.001), std::pair(false, true));
  EXPECT_EQ(judge_scaled(cancelled.id, 1.5), std::pair(true, false));
}

}  // namespace
}  // namespace tenon::test
