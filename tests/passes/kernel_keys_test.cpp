#include <set>

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

TEST(SelectKernels, SharesNoKernelBetweenSettings) {
  const auto kernel_for = [](const Target& target, std::string_view activation = "relu",
                             const Options& options = {}) {
    Compilation compilation(
        ir::parse(cat("%x: f32[32,48], %w: const f32[48,40]\n",
                      "%y: f32[32,40] = matmul(%x, %w) {post=[", activation, "]}")),
        options);
    compilation.target = target;
    assign_layouts(compilation);
    select_kernels(compilation);
    return compilation.kernels.at(test::producer_named(compilation.graph, "y"))->kernel;
  };
  const auto plain = kernel_for({});
  EXPECT_EQ(kernel_for({}), plain);
  const std::set distinct{plain,
                          kernel_for({.threads = 2}),
                          kernel_for({.isa = kernels::best_isa()}),
                          kernel_for({.fpmath = FpMath::bf16}),
                          kernel_for({.int8_activations = true}),
                          kernel_for({}, "tanh"),
                          kernel_for({}, "relu", {.disable = {"simd_matmul"}})};
  EXPECT_EQ(distinct.size(), kernels::best_isa() == Isa::baseline ? 6 : 7);
}

}  // namespace
}  // namespace tenon::passes
