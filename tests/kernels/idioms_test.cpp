#include <format>

#include <gmock/gmock.h>

#include "kernels/simd/norm_tiles.hpp"
#include "kernels/simd/tile_code.hpp"
#include "tests/support/kernel_harness.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

std::string layer_norm(std::string_view type, int rows, int width) {
  return std::format(
      R"(
      %x: {0}[{1},{2}], %gamma: f32[{2}], %beta: f32[{2}]
      %y: {0}[{1},{2}], %mean: f32[{1},1], %variance: f32[{1},1] = eltwise(%x, %gamma, %beta) {3})",
      type, rows, width,
      std::format("{{steps=[mean, sub($0, _), square, sum, div(_, {}), add(_, 0.01), "
                  "sqrt, div(1, _), mul(#1, _), mul_add(_, $1, $2) -> #9, #0, #4], "
                  "axis=-1}}",
                  width));
}

// The tile functions that the programs of a lowered graph call.
std::vector<kernels::simd::TileFunction> calls_of(std::string_view text) {
  using namespace kernels;
  const passes::Compilation lowered = run_passes({passes::lower, passes::assign_layouts}, text);
  std::vector<simd::TileFunction> calls;
  for (const ir::NodeId id : lowered.graph.schedule()) {
    const ir::Node& node = lowered.graph.node(id);
    const auto* op = node.as<ir::Eltwise>();
    if (op == nullptr) continue;
    const simd::Nest nest = simd::eltwise_nest({lowered.graph, node, lowered.target});
    const simd::TileCode code(op->steps, nest, {nest.rows(), nest.columns()}, Isa::baseline);
    for (const auto& instruction : code.instructions) calls.push_back(instruction.function);
  }
  return calls;
}

TEST(Idioms, AreFoundInWhatLoweringWrites) {
  using testing::IsSupersetOf;
  const auto norms = kernels::simd::norm_functions(Isa::baseline);
  const std::string inputs =
      "%x: f32[6,20], %dy: f32[6,20], %mean: f32[6], %variance: f32[6], %g: f32[20], %b: f32[20]\n";
  EXPECT_THAT(
      calls_of(inputs + "%y: f32[6,20] = LayerNorm(%x) {keep_stats=false, use_affine=false}"),
      IsSupersetOf({norms.norm}));
  EXPECT_THAT(calls_of(inputs + "%y: f32[6,20], %m: f32[6], %v: f32[6] = LayerNorm(%x, %g, %b)"),
              IsSupersetOf({norms.affine_norm, norms.mean, norms.variance}));
  EXPECT_THAT(calls_of(inputs + "%dx: f32[6,20] = LayerNormBackward(%x, %dy, %mean, %variance) "
                                "{use_affine=false}"),
              IsSupersetOf({norms.gradient}));
  EXPECT_THAT(calls_of(inputs + "%dx: f32[6,20], %dg: f32[20], %db: f32[20] = "
                                "LayerNormBackward(%x, %dy, %mean, %variance, %g, %b)"),
              IsSupersetOf({norms.affine_gradient, norms.parameter_gradients}));
}

TEST(Idioms, NormaliseSeveralBatchesOfShortRows) {
  for (const int width : {5, 28, 32, 33})
    expect_kernel_matches("simd_program", layer_norm("f32", 71, width));
}

TEST(Idioms, SumBothParameterGradientsInOneSweep) {
  for (const char* type : {"f32", "bf16"})
    for (const auto& [rows, width] : {std::pair{7, 3}, {7, 333}, {70, 600}})
      expect_kernel_matches(
          "simd_program",
          std::format(
              R"(
          %x: {0}[4,{1},{2}], %dy: {0}[4,{1},{2}], %mean: f32[4,{1},1], %inverse: f32[4,{1},1]
          %gamma: f32[4,1,{2}], %beta: f32[4,1,{2}] = eltwise(%x, %dy, %mean, %inverse) {3})",
              type, rows, width,
              "{steps=[sub($0, $2), mul(_, $3), mul(_, $1), sum, sum($1) -> #3, #4], axis=-2}"));
}

TEST(Idioms, NormaliseRowsOfAnyLength) {
  for (const char* type : {"f32", "bf16", "f16"})
    for (const int width : {2, 16, 28, 333, 4100})
      for (const int rows : {1, 7})
        expect_kernel_matches("simd_program", layer_norm(type, rows, width));
}

TEST(Idioms, SurviveALargeMeanAndAnOutlier) {
  Numbers outlier(4000, 0.3);
  outlier[0] = 1000;
  for (const Numbers& values :
       {Numbers{1234.567}, Numbers{1000000.3}, Numbers{1233, 1234, 1235.5}, outlier})
    expect_kernel_matches("simd_program", layer_norm("f32", 5, 4000),
                          {.inputs = {{0, values}}, .each_within = 2e-5});
}

TEST(Idioms, LeaveAScaleForEachRowToOtherSteps) {
  expect_kernel_matches("simd_program", R"(
      %x: f32[6,37], %scale: f32[6,1], %shift: f32[6,37]
      %y: f32[6,37] = eltwise(%x, %scale, %shift) {steps=[mean, sub($0, _), square, mean, add(_, 0.01), sqrt, div(#1, _), mul(_, $1), add(_, $2)], axis=-1})");
}

TEST(Idioms, GiveTheGradientsOfALayerNorm) {
  for (const int width : {3, 28, 333, 600}) {
    const std::string inputs = std::format(
        "%x: f32[7,{0}], %dy: f32[7,{0}], %mean: f32[7,1], %inverse: f32[7,1], %gamma: f32[{0}]\n",
        width);
    for (const char* scaled : {"mul($1, $4)", "add($1, $4)"})
      expect_kernel_matches(
          "simd_program",
          inputs +
              std::format("%dx: f32[7,{0}] = eltwise(%x, %dy, %mean, %inverse, %gamma) "
                          "{{steps=[sub($0, $2), mul(_, $3), {1}, mul(_, #1), sum, div(_, {0}), "
                          "sum(#2), div(_, {0}), mul_add(#1, #5, _), sub(#2, _), mul(_, $3)], "
                          "axis=-1}}",
                          width, scaled));
    expect_kernel_matches(
        "simd_program",
        inputs + std::format("%sums: f32[1,{}] = eltwise(%x, %dy, %mean, %inverse) "
                             "{{steps=[sub($0, $2), mul(_, $3), mul(_, $1), sum], axis=-2}}",
                             width));
  }
}

}  // namespace
}  // namespace tenon::test
