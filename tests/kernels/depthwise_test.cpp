#include <cmath>

#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::kernels {
namespace {

using namespace test;

struct Case {
  int kernel;
  int stride;
  int dilation;
  int padding;

  int places(int extent) const {
    return ((extent + (2 * padding) - ((kernel - 1) * dilation) - 1) / stride) + 1;
  }
  std::string result(int height, int width, int channels) const {
    return cat("f32[2,", places(height), ",", places(width), ",", channels, "]");
  }
  std::string weights(int channels) const {
    return cat("const f32[", kernel, ",", kernel, ",1,", channels, "]");
  }
  std::string window() const {
    const auto twice = [](int value) { return Dims{value, value}; };
    return cat("strides=", twice(stride), ", dilations=", twice(dilation),
               ", pads_begin=", twice(padding), ", pads_end=", twice(padding));
  }
};

constexpr std::array cases{Case{3, 1, 1, 1}, Case{3, 2, 1, 1}, Case{5, 1, 1, 2}, Case{5, 2, 1, 2},
                           Case{7, 1, 1, 3}, Case{3, 1, 2, 2}, Case{2, 3, 1, 4}};

TEST(SimdDepthwise, RunsDenseWindowsWithBiasResidualAndClamp) {
  for (const Case& window : cases) {
    if (window.dilation > 1) continue;
    const std::string result = window.result(9, 20, 53);
    expect_kernel_matches(
        "simd_depthwise",
        cat("%x: f32[2,9,20,53], %w: ", window.weights(53), ", %b: f32[53], %r: ", result,
            "\n%y: ", result, " = convolution(%x, %w, %b, %r) {", window.window(),
            ", groups=53, post=[add(_, $2), add(_, $3), clamp(_, -1, 2)]}"));
  }
}

TEST(SimdDepthwise, RunsOneAxisWithStridedWeightsAndAnyEpilogue) {
  expect_kernel_matches("simd_depthwise", R"(
    %x: f32[3,12,5], %w: f32[4,1,5]@[1,4,4]
    %y: bf16[3,12,5] = convolution(%x, %w) {strides=[1], dilations=[1], pads_begin=[3], pads_end=[0], groups=5, post=[swish]})");
}

TEST(SimdDepthwise, LetsEachChannelServeSeveral) {
  for (const Case& window : cases)
    for (const int copies : {2, 3, 8})
      expect_kernel_matches("simd_depthwise",
                            cat("%x: f32[2,9,13,7], %w: ", window.weights(7 * copies),
                                "\n%y: ", window.result(9, 13, 7 * copies),
                                " = convolution(%x, %w) {", window.window(), ", groups=7}"));
}

TEST(SimdDepthwise, SumsBytesExactlyAndPadsWithTheZeroPoint) {
  for (const Case& window : cases)
    for (const std::string_view type : {"u8", "s8"})
      for (const int channels : {19, 38})
        expect_kernel_matches(
            "simd_depthwise",
            cat("%x: ", type, "[2,23,13,19], %w: const s8[", window.kernel, ",", window.kernel,
                ",1,", channels, "]\n%y: s32", window.result(23, 13, channels).substr(3),
                " = convolution(%x, %w) {", window.window(), ", groups=19, zero_point=9}"),
            {.each_within = 0});
}

TEST(SimdDepthwise, RefusesGroupsOfSeveralChannels) {
  EXPECT_EQ(
      refusal_of("simd_depthwise", cat("%x: f32[2,4,4,8], %w: f32[3,3,2,8]\n%y: f32[2,4,4,8] = ",
                                       "convolution(%x, %w) {groups=4, ", cases[0].window(), "}")),
      "its groups are not single channels");
}

TEST(SimdDepthwise, RefusesSumsOfBytesThatF32CannotHold) {
  EXPECT_EQ(refusal_of("simd_depthwise", R"(
    %x: u8[1,515,2], %w: s8[515,1,2]
    %y: s32[1,1,2] = convolution(%x, %w) {strides=[1], dilations=[1], pads_begin=[0], pads_end=[0], groups=2})"),
            "f32 cannot hold its sums exactly");
}

// Padding must not take the value that the first epilogue gives to zero.
TEST(SimdDepthwiseBlock, RunsThreeStagesWithAnyWindow) {
  for (const Case& window : cases) {
    const std::string result = window.result(23, 18, 19);
    expect_kernel_matches(
        "simd_depthwise_block",
        cat("%x: f32[2,23,18,5], %e: const f32[1,1,5,70], %b: f32[70], %w: ", window.weights(70),
            ", %p: const f32[1,1,70,19], %r: ", result, "\n%y: ", result,
            " = depthwise_block(%x, %e, %b, %w, %b, %p, %r) {", window.window(),
            ", counts=[2,2,2], expand=[add(_, $2), relu], depthwise=[add(_, $2), hard_swish], ",
            "project=[add(_, $2)]}"));
  }
}

TEST(SimdDepthwiseBlock, ExpandsWithAnOperandOfTheWholeImage) {
  expect_kernel_matches(
      "simd_depthwise_block",
      cat("%x: f32[2,9,65,3], %e: f32[1,1,3,20]@[3,3,1,3], %m: f32[2,9,65,20], %w: f32[3,3,1,20]\n",
          "%y: f32[2,5,33,20] = depthwise_block(%x, %e, %m, %w) {", cases[1].window(),
          ", counts=[2,1,0], expand=[mul(_, $2), swish]}"));
}

TEST(SimdDepthwiseBlock, ProjectsAndKeepsNanWithinItsWindows) {
  Numbers image(301, 0.5);
  image[150] = NAN;
  expect_kernel_matches("simd_depthwise_block",
                        cat("%x: f32[2,8,11,6], %w: f32[3,3,1,6], %p: f32[1,1,6,7]\n",
                            "%y: f32[2,8,11,7] = depthwise_block(%x, %w, %p) {", cases[0].window(),
                            ", counts=[0,1,1], depthwise=[relu], project=[sigmoid]}"),
                        {.inputs = {{0, image}}, .each_within = 1e-5});
}

}  // namespace
}  // namespace tenon::kernels
