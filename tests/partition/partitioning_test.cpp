#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

using Names = std::vector<std::string>;

// Such as "matmul:3", for a partition of three ops.
Names outline(const Graph& graph, Policy policy) {
  Names names;
  for (const Partition& part : partition(graph, policy))
    names.push_back((part.supported() ? part.pattern() : "framework") + ":" +
                    std::to_string(part.ops().size()));
  return names;
}

TEST(FusionPolicy, GivesEachConvolutionOfABottleneckItsPostOps) {
  Builder g;
  const auto x = g.input(f32, {1, 4, 4, 8});
  const auto conv = [&](const LogicalTensor& image) {
    return g.convolution(image, g.constant(f32, {1, 1, 8, 8}));
  };
  g.relu(g.add(conv(g.relu(conv(g.relu(conv(x))))), x));
  const Graph graph = g.finish();
  EXPECT_EQ(outline(graph, Policy::fusion),
            (Names{"convolution:2", "convolution:2", "convolution:3"}));
  EXPECT_EQ(outline(graph, Policy::max), Names{"region:7"});
  EXPECT_EQ(outline(graph, Policy::debug), Names(7, "op:1"));
}

TEST(FusionPolicy, KeepsAttentionWhole) {
  Builder g;
  const auto head = [&] { return g.input(f32, {1, 2, 8, 8}); };
  const auto scores = g.add(g.divide(g.matmul(head(), head()), g.constant(f32, {})), head());
  g.reshape(g.transpose(g.matmul(g.softmax(scores), head()), {0, 2, 1, 3}), {8, 16});
  EXPECT_EQ(outline(g.finish(), Policy::fusion), Names{"attention:7"});
}

TEST(FusionPolicy, KeepsAGatedMlpWhole) {
  Builder g;
  const auto x = g.input(f32, {4, 8});
  const auto project = [&](const LogicalTensor& rows) {
    return g.matmul(rows, g.constant(f32, {8, 8}));
  };
  project(g.multiply(g.swish(project(x)), project(x)));
  EXPECT_EQ(outline(g.finish(), Policy::fusion), Names{"gated_mlp:6"});
}

TEST(Partitions, ListEachPortOnceAndKeepMarkedValues) {
  Builder g;
  const auto x = g.input(f32, {4, 4}), w = g.constant(f32, {4, 4});
  const auto marked = g.output(g.matmul(x, w));
  const auto y = g.relu(g.add(marked, x));
  const Partition part = partition(g.finish())[0];
  EXPECT_EQ(part.inputs(), (std::vector{x, w}));
  EXPECT_EQ(part.outputs(), (std::vector{marked, y}));
}

TEST(Partitions, NeverEncloseAWildcard) {
  Builder g;
  const auto a = g.matmul(g.input(f32, {2, 2}), g.input(f32, {2, 2}));
  g.add(a, g.wildcard({a}, f32, {2, 2}));
  const Graph graph = g.finish();
  for (const Policy policy : all_policies) {
    const std::vector<Partition> parts = partition(graph, policy);
    ASSERT_EQ(parts.size(), 3);
    EXPECT_THAT(parts[1].why_unsupported(), testing::HasSubstr("framework"));
    EXPECT_TRUE(fails_with(Status::unsupported, "Wildcard", [&] { parts[1].compile(); }));
  }
}

TEST(Partitions, OfInterleavedChainsCanRunInOrder) {
  Builder g;
  const auto x = g.input(f32, {3, 3});
  const auto a = g.matmul(x, g.constant(f32, {3, 3})), b = g.matmul(x, g.constant(f32, {3, 3}));
  g.add(a, b);
  g.multiply(b, a);
  expect_matches_reference(g.finish());
}

TEST(Partitions, RespectOrderingEdges) {
  Graph graph;
  Op wildcard(1, Wildcard), last(2, ReLU, {{1, f32}}, {{2, f32}});
  wildcard.after = {0};
  last.after = {1};
  for (const Op& op : {last, wildcard, Op(0, Tanh, {{0, f32}}, {{1, f32}})}) graph.add(op);
  EXPECT_THAT(outline(graph, Policy::max),
              testing::ElementsAre(testing::_, "framework:1", testing::_));
}

TEST(Partitions, CoverVeryDeepAndVeryWideGraphs) {
  constexpr Id size = 100'000;
  for (const bool deep : {true, false}) {
    Graph graph;
    for (Id id = 0; id < size; ++id)
      graph.add({id, ReLU, {{deep ? id : std::min<Id>(id, 1), f32}}, {{id + 1, f32}}});
    const std::vector<Partition> parts = partition(graph);
    ASSERT_EQ(parts.size(), 1);
    EXPECT_EQ(parts[0].ops().size(), size);
  }
}

TEST(FusionPolicy, DoesNotTakeASwishForAGate) {
  Builder g;
  g.matmul(g.swish(g.matmul(g.input(f32, {4, 8}), g.constant(f32, {8, 8}))),
           g.constant(f32, {8, 8}));
  EXPECT_EQ(outline(g.finish(), Policy::fusion), (Names{"matmul:3", "matmul:1"}));
}

}  // namespace
}  // namespace tenon::test
