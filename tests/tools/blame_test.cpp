#include "tools/support/blame.hpp"

#include <gmock/gmock.h>

#include "tenon/builder.hpp"
#include "tests/support/conditioning.hpp"
#include "tests/support/random_graph.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"

namespace tenon::tools {
namespace {

using namespace types;
using passes::Compilation;
using passes::Pass;
using testing::HasSubstr;

// Blames relu(x w) v, with one more pass ahead of the one named.
Blame blame_with(const Pass& extra, std::string_view before) {
  Builder b;
  const auto x = b.input(f32, {4, 8});
  const auto hidden = b.relu(b.matmul(x, b.constant(f32, {8, 16})));
  b.matmul(hidden, b.constant(f32, {16, 8}));
  const Graph graph = runnable(b.finish());
  Tensors inputs;
  add_sample_inputs(graph, inputs);
  std::vector<Pass> pipeline(passes::pipeline().begin(), passes::pipeline().end());
  pipeline.insert(std::ranges::find(pipeline, before, &Pass::name), extra);
  return blame(graph, inputs, Policy::max, pipeline);
}

void relu_to_abs(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (node.as<ir::Spec>()->kind != OpKind::ReLU) continue;
    rewriter.set_origins(node.origins);
    rewriter.replace(node.outputs[0],
                     rewriter.add(ir::Spec{OpKind::Abs}, node.inputs, graph.output_of(node)));
  }
}

TEST(Blame, NamesAWrongPassAndWhereItShows) {
  const Blame found = blame_with({"relu_to_abs", relu_to_abs, ir::Stage::imported, true}, "lower");
  ASSERT_TRUE(found.culprit);
  EXPECT_TRUE(found.culprit->tensor);
  EXPECT_THAT(found.culprit->origins, testing::Contains("relu_1"));
  ASSERT_EQ(found.remedies.size(), 1);
  EXPECT_THAT(to_string(found), HasSubstr("mended by disable=relu_to_abs (a pass)"));
}

class OffByOne final : public Kernel {
 public:
  explicit OffByOne(std::shared_ptr<const Kernel> right) : right_(std::move(right)) {
    traits_ = right_->traits();
    traits_.implementation = "off_by_one";
  }
  void run(const Arguments& arguments) const override {
    right_->run(arguments);
    *arguments.output<float>() += 1;
  }

 private:
  std::shared_ptr<const Kernel> right_;
};

void spoil_last_kernel(Compilation& compilation) {
  auto& choice = compilation.kernels.at(compilation.graph.schedule().back());
  if (compilation.options.enabled("spoilt"))
    choice =
        std::make_shared<kernels::Choice>("spoilt", std::make_shared<OffByOne>(choice->kernel));
}

TEST(Blame, NamesAWrongKernel) {
  const Blame found =
      blame_with({"spoil", spoil_last_kernel, ir::Stage::laid_out, false}, "plan_memory");
  ASSERT_TRUE(found.culprit);
  EXPECT_FALSE(found.culprit->tensor);
  EXPECT_THAT(to_string(found), HasSubstr("first to go wrong: matmul (off_by_one) for matmul_2"));
  EXPECT_THAT(to_string(found), HasSubstr("mended by disable=spoilt (a kernel)"));
}

TEST(Blame, AccusesNoKernelOfARightGraph) {
  int tried = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Graph graph = runnable(test::random_graph(seed));
    Tensors inputs;
    add_sample_inputs(graph, inputs);
    if (!test::is_well_conditioned(graph, inputs)) continue;
    ++tried;
    const Blame found = blame(graph, inputs, seed % 2 == 0 ? Policy::max : Policy::fusion);
    EXPECT_EQ(to_string(found), "run one by one, no kernel goes wrong\n") << "seed " << seed;
  }
  EXPECT_GT(tried, 20);
}

}  // namespace
}  // namespace tenon::tools
