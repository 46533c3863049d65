#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

// Chains that would fuse, foreign ops and Ends, with ordering edges among them, in any order.
Graph ordered_graph(std::mt19937& random) {
  Builder b;
  std::vector values{b.input(f32, {1, 4, 2})};
  const auto pick = [&] {
    return values[random() % 3 == 0 ? random() % values.size() : values.size() - 1];
  };
  for (int i = 0; i < 12; ++i) {
    const LogicalTensor x = pick();
    switch (random() % 6) {
      case 0:
        values.push_back(b.convolution(b.pad(x, {0, 1, 0}, {0, 1, 0}), b.constant(f32, {3, 2, 2})));
        break;
      case 1: values.push_back(b.matmul(x, b.constant(f32, {2, 2}))); break;
      case 2: values.push_back(b.add(x, pick())); break;
      case 3: values.push_back(b.relu(x)); break;
      case 4: values.push_back(b.wildcard({x}, f32, *x.shape)); break;
      default: b.output(x);
    }
  }
  std::vector<Op> ops = b.finish().ops();
  for (Op& op : ops)
    while (op.id > 0 && random() % 4 == 0) op.after.push_back(random() % op.id);
  std::ranges::shuffle(ops, random);
  Graph graph;
  for (const Op& op : ops) graph.add(op);
  return graph;
}

void expect_runs_in_order(const Graph& graph, Policy policy) {
  std::set<Id> done;
  std::set<Id> known;
  for (const LogicalTensor& input : graph.inputs()) known.insert(input.id);
  for (const Partition& part : partition(graph, policy)) {
    for (const LogicalTensor& input : part.inputs()) EXPECT_TRUE(known.contains(input.id));
    for (const LogicalTensor& output : part.outputs()) known.insert(output.id);
    for (const Op& op : part.ops()) {
      for (const Id earlier : op.after) EXPECT_TRUE(done.contains(earlier)) << to_string(op);
      done.insert(op.id);
    }
  }
  EXPECT_EQ(done.size(), graph.ops().size());
}

TEST(OrderingEdges, HoldUnderEveryPolicyAndSurviveJson) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph = ordered_graph(random);
    ASSERT_EQ(from_json(to_json(graph)), graph);
    for (const Policy policy : all_policies) expect_runs_in_order(graph, policy);
  }
}

// Ops 0, 1 and 2 are a Pad, a Convolution and a ReLU. Op 3 is the framework's.
Graph layer_with(const std::map<Id, std::vector<Id>>& edges) {
  Builder b;
  b.relu(b.convolution(b.pad(b.input(f32, {1, 4, 2}), {0, 1, 0}, {0, 1, 0}),
                       b.constant(f32, {3, 2, 2})));
  std::vector<Op> ops = b.finish().ops();
  ops.emplace_back(3, Wildcard);
  for (const auto& [id, earlier] : edges) ops[id].after = earlier;
  Graph graph;
  for (const Op& op : ops) graph.add(op);
  return graph;
}

TEST(OrderingEdges, SplitAFusionOnlyWhereAnOpHasToRunWithinIt) {
  for (const Policy policy : {Policy::fusion, Policy::max}) {
    EXPECT_EQ(partition(layer_with({{0, {3}}, {1, {3}}}), policy).size(), 2);
    EXPECT_EQ(partition(layer_with({{3, {2}}}), policy).size(), 2);
    const Graph split = layer_with({{3, {0}}, {1, {3}}});
    EXPECT_EQ(partition(split, policy).size(), 3);
    expect_runs_in_order(split, policy);
  }
}

}  // namespace
}  // namespace tenon::test
