#include <format>

#include "tests/support/kernel_harness.hpp"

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
  for (const int width : {3, 28, 333}) {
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
