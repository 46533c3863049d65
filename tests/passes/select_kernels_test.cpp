#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

constexpr std::string_view two_layers = R"(
    %x: f32[32,64], %w: const f32[64,64]
    %h: f32[32,64] = matmul(%x, %w)
    %t: f32[64,32] = permute(%h) {order=[1,0]}
    %back: f32[32,64] = permute(%t) {order=[1,0]}
    %p: f32[32,64] = matmul(%back, %w)
    %y: f32[32,64] = eltwise(%p) {steps=[softmax], axis=-1})";

Compilation selected(const Options& options = {}) {
  return run_passes({assign_layouts, select_kernels}, two_layers, options);
}

const kernels::Choice& choice_for(const Compilation& compilation, std::string_view value) {
  return *compilation.kernels.at(producer_named(compilation.graph, value));
}

TEST(SelectKernels, GivesAllButViewsAKernelAndItsScratchpad) {
  const Compilation compilation = selected();
  for (const ir::NodeId id : compilation.graph.schedule()) {
    const ir::Node& node = compilation.graph.node(id);
    ASSERT_EQ(compilation.kernels.contains(id), !ir::is_view(node.op));
    if (ir::is_view(node.op)) continue;
    EXPECT_NE(compilation.kernels.at(id)->name, "reference");
    EXPECT_EQ(node.scratchpad_bytes, compilation.kernels.at(id)->kernel->traits().scratchpad_bytes);
  }
  EXPECT_GT(compilation.graph.node(producer_named(compilation.graph, "y")).scratchpad_bytes, 0);
}

TEST(SelectKernels, EqualProblemsShareTheirKernelAndPackedWeights) {
  const Compilation compilation = selected();
  const ir::Graph& graph = compilation.graph;
  EXPECT_EQ(choice_for(compilation, "h").kernel, choice_for(compilation, "p").kernel);
  const ir::ValueId weights = graph.node(producer_named(graph, "h")).inputs[1];
  EXPECT_EQ(graph.node(producer_named(graph, "p")).inputs[1], weights);
  ASSERT_NE(graph.producer_of(weights), nullptr);
  EXPECT_NE(graph.producer_of(weights)->as<ir::Pack>(), nullptr);
}

TEST(SelectKernels, PassesOverADisabledKernel) {
  const std::string_view first = choice_for(selected(), "h").name;
  EXPECT_NE(choice_for(selected({.disable = {std::string(first)}}), "h").name, first);
}

TEST(SelectKernels, EndsAtTheReferenceAndSaysWhy) {
  Options options;
  for (const kernels::Candidate& candidate : kernels::candidates())
    options.disable.emplace(candidate.name);
  const Compilation compilation = selected(options);
  const kernels::Choice& choice = choice_for(compilation, "h");
  EXPECT_EQ(choice.name, "reference");
  ASSERT_FALSE(choice.refusals.empty());
  for (const auto& [name, reason] : choice.refusals) EXPECT_EQ(reason, "it is disabled") << name;
  expect_graph(compilation.graph, R"(
    %h: f32[32,64] = matmul(%x, %w)
    %t: f32[64,32]@[1,64] = permute(%h) {order=[1,0]}
    %back: f32[32,64] = permute(%t) {order=[1,0]}
    %p: f32[32,64] = matmul(%back, %w)
    %y: f32[32,64] = eltwise(%p) {steps=[softmax], axis=-1})");
}

}  // namespace
}  // namespace tenon::passes
