#include "backend/text_form.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

void overlap_elements(Compilation& compilation) {
  ir::Rewriter(compilation.graph).set_strides(compilation.graph.outputs()[0].value, {0});
}

TEST(Pipeline, PlansNoMemoryForABrokenGraph) {
  std::vector<Pass> passes(std::from_range, pipeline());
  passes.insert(passes.end() - 1, {"overlap", overlap_elements, ir::Stage::laid_out, false});
  Compilation compilation(ir::parse("%x: f32[4]\n%y: f32[4] = eltwise(%x) {steps=[exp]}"), {});
  try {
    compile(compilation, passes);
    ADD_FAILURE() << "it compiled";
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains("overlap broke the graph")) << error.what();
  }
  EXPECT_TRUE(compilation.executable.calls.empty());
}

}  // namespace
}  // namespace tenon::passes
