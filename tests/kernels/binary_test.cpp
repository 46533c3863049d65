#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

const KernelCheck exactly{.each_within = 0};

TEST(Binarize, TakesAnyNumberOfChannels) {
  for (const char* type : {"f32", "bf16", "f16"})
    for (const int channels : {1, 3, 16, 67, 2001})
      expect_kernel_matches("simd_binarize",
                            std::format(R"(
          %x: {0}[1,7,5,{1}], %t: f32[{1}]@[2]
          %y: u1[1,7,5,{1}] = binarize(%x, %t))",
                                        type, channels),
                            exactly);
}

TEST(BinaryConvolution, TakesAnyNumberOfChannelsAndAnyPadding) {
  for (const int channels : {1, 7, 24, 32, 77, 256})
    for (const double padding : {0.0, 1.0, -1.0, 0.25})
      expect_kernel_matches("simd_binary_convolution",
                            std::format(R"(
          %x: u1[2,6,5,{0}], %w: u1[3,2,{0},19]
          %y: f32[2,4,5,19] = binary_convolution(%x, %w) {{strides=[2,1], dilations=[1,2], pads_begin=[3,0], pads_end=[0,2], padding={1}}})",
                                        channels, padding),
                            exactly);
}

TEST(BinaryConvolution, CountsPastAByte) {
  expect_kernel_matches("simd_binary_convolution", R"(
      %x: u1[1,4,1100], %w: u1[3,1100,3]
      %y: f32[1,2,3] = binary_convolution(%x, %w) {strides=[1], dilations=[1], pads_begin=[0], pads_end=[0]})",
                        {.inputs = {{0, {1}}, {1, {0}}}, .each_within = 0});
}

TEST(BinaryConvolution, ReadsStridesAndRunsItsEpilogue) {
  expect_kernel_matches("simd_binary_convolution", R"(
      %x: u1[1,3,4,5,35]@[2100,20,5,1,60], %w: u1[2,2,3,35,141]@[6,3,1,12,420], %s: f32[141], %r: f32[1,2,4,5,141]
      %y: f32[1,2,4,5,141] = binary_convolution(%x, %w, %s, %r) {strides=[1,1,1], dilations=[1,1,1], pads_begin=[0,1,1], pads_end=[0,0,1], padding=1, post=[mul(_, $2), sub($3, _), relu]})");
}

TEST(Bits, AreCopiedAndJoinedAtAnyOffset) {
  for (const char* strides : {"[1,5]", "[40,1]", "[37,1]"})
    expect_kernel_matches("simd_copy",
                          std::format(R"(
        %x: u1[5,27]@{}
        %y: u1[5,27] = eltwise(%x) {{steps=[copy]}})",
                                      strides),
                          exactly);
  expect_kernel_matches("simd_concat", R"(
      %a: u1[3,11], %b: u1[3,5], %c: u1[3,17]
      %y: u1[3,33] = concat(%a, %b, %c) {axis=1})",
                        exactly);
}

TEST(Bits, AreRefusedByKernelsForNumbers) {
  constexpr std::string_view transposition = R"(
      %x: u1[64,64]@[1,64]
      %y: u1[64,64] = eltwise(%x) {steps=[copy]})";
  for (const char* candidate : {"dnnl_reorder", "simd_program"})
    EXPECT_TRUE(refusal_of(candidate, transposition).contains("u1")) << candidate;
}

}  // namespace
}  // namespace tenon::test
