#include "tenon/graph.hpp"

#include <cstdlib>

#include "tenon/builder.hpp"
#include "tests/support/errors.hpp"

namespace tenon {
namespace {

using enum DataType;
using enum OpKind;
using test::fails_with;

LogicalTensor vector(Id id, DataType type = f32) { return {id, type, Dims{4}}; }
Op relu(Id id, Id from, Id to) { return {id, ReLU, {vector(from)}, {vector(to)}}; }

Graph graph_of(const std::vector<Op>& ops) {
  Graph graph;
  for (const Op& op : ops) graph.add(op);
  return graph;
}

std::vector<Id> ids_of(const std::vector<LogicalTensor>& tensors) {
  std::vector<Id> ids;
  for (const LogicalTensor& tensor : tensors) ids.push_back(tensor.id);
  return ids;
}

TEST(Validation, FillsInDefaults) {
  const Op op =
      validated({0, MatMul, {vector(1), vector(2)}, {{3, f32}}, {attr::transpose_b(true)}});
  EXPECT_FALSE(op.attributes[attr::transpose_a]);
  EXPECT_TRUE(op.attributes[attr::transpose_b]);
}

TEST(Validation, NamesTheOpAndTheCause) {
  const LogicalTensor x = vector(1);
  const LogicalTensor y = vector(2);
  const std::vector<std::pair<Op, std::string_view>> cases{
      {{7, MatMul, {x}, {y}}, "op 7 (MatMul): expected input weights"},
      {{7, ReLU, {x, x}, {y}}, "expected at most 1 inputs, found 2"},
      {{7, Exp, {vector(1, s8)}, {y}}, "to be one of f32, bf16, f16, found s8"},
      {{7, MatMul, {x, vector(3, bf16)}, {y}}, "weights to be f32 as src is, found bf16"},
      {{7, Elu, {x}, {y}}, "it needs attribute alpha"},
      {{7, ReLU, {x}, {y}, {attr::alpha(1)}}, "it takes no attribute alpha"},
      {{7, Elu, {x}, {y}, {{"alpha", true}}}, "alpha to be f32, found bool"},
      {{7, BiasAdd, {x, x}, {y}, {attr::data_format("NHWC")}}, "one of NXC, NCX, found \"NHWC\""}};
  for (const auto& fault : cases)
    EXPECT_TRUE(fails_with(Status::invalid_op, fault.second, [&] { validated(fault.first); }));
}

TEST(Validation, RefusesMalformedTensors) {
  const std::vector<std::pair<LogicalTensor, std::string_view>> cases{
      {{1, f32, Dims{-2}}, "a negative extent"},
      {{1, f32, Dims{2, 2}, Dims{1}}, "strides [1] for shape [2,2]"},
      {{1, f32, Dims{2}, Dims{-1}}, "a negative stride"},
      {{1, f32, Dims(13, 1)}, "rank 13"}};
  for (const auto& fault : cases)
    EXPECT_TRUE(fails_with(Status::invalid_shape, fault.second,
                           [&] { validated({0, End, {fault.first}}); }));
}

TEST(Graph, OrdersOpsAddedInAnyOrder) {
  Op last = relu(0, 8, 9);
  last.after = {1};
  const Graph graph = graph_of({last, relu(1, 2, 3), relu(2, 1, 2), {3, End, {vector(2)}}});
  EXPECT_EQ(graph.running_order(), (std::vector<size_t>{2, 1, 0, 3}));
  EXPECT_EQ(ids_of(graph.inputs()), (std::vector<Id>{8, 1}));
  EXPECT_EQ(ids_of(graph.outputs()), (std::vector<Id>{9, 3, 2}));
}

TEST(Graph, RefusesAContradictionAndStaysAsItWas) {
  const std::vector<std::pair<Op, std::string_view>> cases{
      {relu(0, 5, 6), "its id is taken by op 0 (ReLU)"},
      {relu(1, 5, 2), "tensor 2 is already produced by op 0"},
      {{1, Add, {vector(5), {2, f32, Dims{1}}}, {vector(6)}},
       "tensor 2 is f32[1] here, but f32[4] elsewhere"}};
  Graph graph = graph_of({relu(0, 1, 2)});
  for (const auto& fault : cases) {
    EXPECT_TRUE(fails_with(Status::invalid_graph, fault.second, [&] { graph.add(fault.first); }));
    EXPECT_EQ(graph.ops().size(), 1);
    EXPECT_EQ(ids_of(graph.outputs()), std::vector<Id>{2});
    EXPECT_TRUE(fails_with(Status::invalid_argument, "no tensor 5", [&] { graph.tensor(5); }));
  }
}

TEST(Graph, NamesTheOpsOfACycle) {
  EXPECT_TRUE(fails_with(Status::invalid_graph, "op 4 (ReLU) needs op 5 (ReLU)",
                         [] { graph_of({relu(4, 1, 2), relu(5, 2, 1)}).running_order(); }));
  EXPECT_TRUE(fails_with(Status::invalid_graph, "cycle",
                         [] { graph_of({relu(4, 1, 1)}).running_order(); }));
}

TEST(Graph, CombinesPartialDescriptions) {
  const Graph graph = graph_of({{0, ReLU, {{1, f32, Dims{2, unknown_dim}}}, {{2, f32}}},
                                {1, End, {{1, undef, Dims{unknown_dim, 3}}}}});
  EXPECT_EQ(to_string(infer_shapes(graph).tensor(2)), "f32[2,3]");
}

TEST(Graph, RefusesADescribedShapeThatIsNotTheTrueOne) {
  const Graph graph = graph_of({{0, ReLU, {vector(1)}, {{2, f32, Dims{5}}}}});
  EXPECT_TRUE(fails_with(Status::invalid_shape, "it gives shape [4], but tensor 2",
                         [&] { infer_shapes(graph); }));
}

TEST(Builder, WorksOutIdsTypesAndShapes) {
  Builder builder;
  const auto x = builder.input(bf16, {1, 8, 8, 3});
  const auto w = builder.constant(bf16, {3, 3, 3, 16});
  const auto image = builder.output(builder.relu(builder.convolution(x, w)));
  const auto y = builder.cast(builder.max_pool(image, {2, 2}), f32);
  EXPECT_EQ(to_string(image), "bf16[1,6,6,16]");
  EXPECT_EQ(to_string(y), "f32[1,3,3,16]");

  const Graph graph = builder.finish();
  EXPECT_EQ(graph.inputs(), (std::vector{x, w}));
  EXPECT_EQ(graph.outputs(), (std::vector{image, y}));
  EXPECT_EQ(w.property, Property::constant);
  EXPECT_TRUE(builder.finish().ops().empty());
}

TEST(Builder, LeavesShapesOpenBehindAnUnknownExtent) {
  Builder builder;
  EXPECT_FALSE(builder.relu(builder.input(f32, {unknown_dim, 4})).has_full_shape());
}

TEST(Builder, AddsNothingForARefusedOp) {
  Builder builder;
  const auto x = builder.input(f32, {2, 3});
  EXPECT_TRUE(
      fails_with(Status::invalid_shape, "inner extents differ", [&] { builder.matmul(x, x); }));
  EXPECT_TRUE(builder.finish().ops().empty());
}

TEST(Options, ReadsSettings) {
  Options options;
  options.set("policy=debug,fpmath=bf16,max_isa=avx2,disable=swish+fuse");
  EXPECT_EQ(options.policy, Policy::debug);
  EXPECT_EQ(options.fpmath, FpMath::bf16);
  EXPECT_EQ(options.max_isa, Isa::avx2);
  EXPECT_FALSE(options.enabled("swish") || options.enabled("fuse"));
  EXPECT_TRUE(options.enabled("post_ops"));
}

TEST(Options, ABadSettingChangesNothing) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"policy=fast", "one of debug, fusion, max, found \"fast\""},
      {"speed=11", "no option \"speed\""},
      {"policy", "expected key=value"}};
  Options options;
  for (const auto& fault : cases)
    EXPECT_TRUE(fails_with(Status::invalid_argument, fault.second,
                           [&] { options.set("disable=fuse," + fault.first); }));
  EXPECT_TRUE(options.enabled("fuse"));
}

TEST(Options, TheEnvironmentOverridesTheProgram) {
  const Options given{.policy = Policy::max, .max_isa = Isa::avx2};
  setenv("TENON_OPTIONS", "policy=debug", 1);
  const Options options = given.with_environment();
  unsetenv("TENON_OPTIONS");
  EXPECT_EQ(options.policy, Policy::debug);
  EXPECT_EQ(options.max_isa, Isa::avx2);
}

}  // namespace
}  // namespace tenon
