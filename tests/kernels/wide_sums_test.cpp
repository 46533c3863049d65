#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

// Only the one rounding to f32 is allowed.
KernelCheck at_full_scale() {
  return {.inputs = {{0, uniform({1009}, -32768, 32767, 1).data},
                     {1, uniform({997}, -32768, 32767, 2).data}},
          .each_within = 0x1p-23};
}

TEST(WideSums, MultiplyRaggedMatricesExactly) {
  for (const auto [m, k, n] : {std::array{1, 1, 1}, {5, 257, 33}, {29, 1700, 70}, {130, 18, 7}}) {
    for (const std::string& strides : {std::string(), cat("@[", k * n, ",1,", k, "]")})
      expect_kernel_matches("simd_matmul",
                            cat("%x: s16[2,", m, ",", k, "]\n%w: s16[2,", k, ",", n, "]", strides,
                                "\n%y: f32[2,", m, ",", n, "] = matmul(%x, %w)"),
                            at_full_scale());
  }
}

TEST(WideSums, HoldTheLargestProducts) {
  for (const double code : {-32768, -1, 32767})
    expect_kernel_matches("simd_matmul", R"(
        %x: s16[3,4096]
        %w: const s16[4096,2]
        %y: f32[3,2] = matmul(%x, %w))",
                          {.inputs = {{0, {code}}, {1, {-32768, 32767}}}, .each_within = 0x1p-23});
}

TEST(WideSums, TakeAnEpilogue) {
  expect_kernel_matches("simd_matmul", R"(
      %x: s16[27,301]
      %w: const s16[301,45]
      %s: f32[45]
      %r: f32[27,45]
      %y: f32[27,45] = matmul(%x, %w, %s, %r) {post=[mul(_, $2), add(_, $3), relu]})");
}

TEST(WideSums, Convolve) {
  expect_kernel_matches("simd_convolution", R"(
      %x: s16[2,9,7,31]
      %w: const s16[3,3,31,37]
      %y: f32[2,5,7,37] = convolution(%x, %w) {strides=[2,1], dilations=[1,1], pads_begin=[1,1], pads_end=[1,1]})",
                        at_full_scale());
}

TEST(WideSums, AreRefusedByOneDnn) {
  EXPECT_NE(refusal_of("dnnl_matmul", "%x: s16[8,8]\n%w: s16[8,8]\n%y: f32[8,8] = matmul(%x, %w)"),
            "");
}

}  // namespace
}  // namespace tenon::test
