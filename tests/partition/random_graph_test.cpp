#include "tests/support/random_graph.hpp"

#include <cstdlib>
#include <set>

#include "backend/import.hpp"
#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoul(value);
}

ir::Graph imported(const Graph& graph) {
  std::vector<Op> ops = graph.ops();
  std::erase_if(ops, [](const Op& op) { return op.kind == OpKind::End; });
  return ir::import_ops(ops, graph.inputs(), graph.outputs());
}

// TENON_RANDOM_GRAPHS sets how many graphs are tried, and TENON_RANDOM_SEED the first of them.
TEST(RandomGraphs, MatchTheReferenceUnderEveryPolicy) {
  const unsigned first = from_environment("TENON_RANDOM_SEED", 0);
  const unsigned count = from_environment("TENON_RANDOM_GRAPHS", 300);
  unsigned ill_conditioned = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const Graph graph = random_graph(seed);
    if (!is_well_conditioned(graph, inputs_for(graph))) {
      ++ill_conditioned;
      continue;
    }
    SCOPED_TRACE(cat("seed ", seed, ":\n", ir::print(imported(graph))));
    EXPECT_NO_THROW(expect_matches_reference(graph));
  }
  EXPECT_LE(ill_conditioned, count / 5);
}

TEST(RandomGraphs, AreValidAfterEveryPass) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    passes::Compilation compilation(imported(random_graph(seed)), {});
    for (const passes::Pass& pass : passes::pipeline())
      ASSERT_NO_THROW(passes::compile(compilation, {&pass, 1})) << "seed " << seed;
  }
}

TEST(RandomGraphs, HoldEveryKindOfOp) {
  std::set<OpKind> seen{OpKind::Wildcard};
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Graph graph = random_graph(seed);
    for (const Op& op : graph.ops()) seen.insert(op.kind);
  }
#define TENON_EXPECT_KIND(name) EXPECT_TRUE(seen.contains(OpKind::name)) << #name;
  TENON_DNNL_OP_KINDS(TENON_EXPECT_KIND)
#undef TENON_EXPECT_KIND
}

}  // namespace
}  // namespace tenon::test
