#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

constexpr std::array kinds{"average=false", "average=true", "average=true, count_padding=true"};

TEST(Pool, TakesAnyNumberOfChannelsWithOneSidedPadding) {
  for (const char* kind : kinds)
    for (const char* type : {"f32", "bf16"})
      for (const int channels : {1, 3, 16, 67, 300})
        expect_kernel_matches("simd_pool", std::format(R"(
            %x: {0}[2,7,6,{1}]
            %y: {0}[2,3,6,{1}] = pool(%x) {{kernel=[3,2], strides=[2,1], dilations=[1,1], pads_begin=[1,0], pads_end=[0,1], {2}}})",
                                                       type, channels, kind));
}

TEST(Pool, SlidesOverOneOrThreeAxes) {
  for (const char* kind : kinds) {
    expect_kernel_matches("simd_pool", std::format(R"(
        %x: f32[2,8,5]@[60,7,1]
        %y: f32[2,4,5]@[30,6,1] = pool(%x) {{kernel=[3], strides=[2], dilations=[1], pads_begin=[0], pads_end=[0], {}}})",
                                                   kind));
    expect_kernel_matches("simd_pool", std::format(R"(
        %x: f32[1,3,4,5,9]
        %y: f32[1,2,2,5,9] = pool(%x) {{kernel=[2,2,3], strides=[1,2,1], dilations=[1,1,1], pads_begin=[0,0,1], pads_end=[0,0,1], {}}})",
                                                   kind));
  }
}

TEST(Pool, DilatesAndRunsItsEpilogue) {
  expect_kernel_matches("simd_pool", R"(
      %x: f32[2,9,19], %scale: f32[19], %rest: f32[2,7,1]
      %y: f32[2,7,19] = pool(%x, %scale, %rest) {kernel=[3], strides=[1], dilations=[2], pads_begin=[1], pads_end=[1], post=[mul(_, $1), sub($2, _), relu]})");
}

TEST(Pool, KeepsNanAndInfinity) {
  for (const char* kind : kinds)
    expect_kernel_matches(
        "simd_pool",
        std::format(R"(
        %x: f32[1,8,1]
        %y: f32[1,4,1] = pool(%x) {{kernel=[2], strides=[2], dilations=[1], pads_begin=[0], pads_end=[0], {}}})",
                    kind),
        {.inputs = {{0, {nan, 1, 1, nan, -inf, -inf, inf, 1}}}, .each_within = 0});
}

}  // namespace
}  // namespace tenon::test
