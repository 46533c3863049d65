#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

struct Size {
  int rows, depth, columns;
};

// Ragged on every axis; the last is deep enough for several blocks, and for all threads.
constexpr std::array<Size, 6> sizes{
    {{1, 1, 1}, {1, 67, 130}, {5, 3, 17}, {7, 33, 48}, {13, 64, 65}, {20, 2101, 70}}};

TEST(SimdMatmul, AppliesBiasResidualAndClampAtRaggedSizes) {
  for (const auto [m, k, n] : sizes) {
    expect_kernel_matches(
        "simd_matmul",
        cat("%x: f32[", m, ",", k, "]\n%w: const f32[", k, ",", n, "]\n%b: const f32[", n,
            "]\n%r: f32[", m, ",", n, "]\n%y: f32[", m, ",", n,
            "] = matmul(%x, %w, %b, %r) {post=[add(_, $2), add(_, $3), clamp(_, -1, 2)]}"));
  }
}

// Too narrow for all the streams, exactly as wide, and with several tiles and panels left over.
TEST(SimdMatmul, MultipliesOneRowBySeveralPanelsAtOnce) {
  for (const auto& [k, n] : {std::pair{5, 63}, {9, 64}, {2101, 219}, {19, 4501}})
    for (const int stride : {1, 3})
      for (const std::string_view last_step : {"clamp(_, -1, 2)", "gelu_erf"})
        expect_kernel_matches(
            "simd_matmul",
            cat("%x: f32[1,", k, "]@[1,", stride, "]\n%w: const f32[", k, ",", n,
                "]\n%b: const f32[", n, "]\n%r: f32[1,", n, "]\n%y: f32[1,", n,
                "] = matmul(%x, %w, %b, %r) {post=[add(_, $2), add(_, $3), ", last_step, "]}"));
}

// With enough work for threads to take panels from each other, in one block of depth or several.
TEST(SimdMatmul, AppliesGeluOnceToEachBlock) {
  for (const auto [m, k, n] : {Size{1, 9, 8}, {7, 33, 40}, {131, 130, 264}, {53, 2101, 72}}) {
    expect_kernel_matches(
        "simd_matmul",
        cat("%x: f32[", m, ",", k, "]\n%w: const f32[", k, ",", n, "]\n%r: f32[", m, ",", n,
            "]\n%y: f32[", m, ",", n, "] = matmul(%x, %w, %r) {post=[add(_, $2), gelu_erf]}"));
  }
}

// Weights that are not constant: by rows, by columns, and each with gaps.
std::array<Dims, 4> weight_strides(int depth, int columns) {
  return {{{columns, 1}, {columns + 3, 1}, {1, depth}, {1, depth + 5}}};
}

std::string variable_matmul(Size size, const Dims& strides, std::string_view last_step) {
  const auto [m, k, n] = size;
  return cat("%x: f32[", m, ",", k, "]\n%w: f32[", k, ",", n, "]@", strides, "\n%b: f32[", n,
             "]\n%r: f32[", m, ",", n, "]\n%y: f32[", m, ",", n,
             "] = matmul(%x, %w, %b, %r) {post=[add(_, $2), add(_, $3), ", last_step, "]}");
}

TEST(SimdFewRows, ReadsWeightsWhereTheyLie) {
  for (const Size size : {Size{1, 1, 1}, {1, 67, 130}, {2, 3, 17}, {3, 530, 70}, {4, 19, 4501}})
    for (const Dims& strides : weight_strides(size.depth, size.columns))
      for (const std::string_view last_step : {"clamp(_, -1, 2)", "gelu_erf"})
        expect_kernel_matches("simd_few_rows", variable_matmul(size, strides, last_step));
}

class VariableWeightsOnAvx2 : public testing::Test {
 protected:
  void SetUp() override {
    if (kernels::best_isa() != Isa::avx2) GTEST_SKIP() << "oneDNN takes these products";
  }
};

TEST_F(VariableWeightsOnAvx2, AreReadInPlaceForUpTo16Rows) {
  for (const Size size : {Size{7, 33, 48}, {16, 300, 131}})
    for (const Dims& strides : weight_strides(size.depth, size.columns))
      expect_kernel_matches("simd_few_rows", variable_matmul(size, strides, "relu"));
}

TEST_F(VariableWeightsOnAvx2, ArePackedPanelByPanel) {
  for (const Size size : sizes)
    for (const Dims& strides : weight_strides(size.depth, size.columns))
      expect_kernel_matches("simd_matmul", variable_matmul(size, strides, "clamp(_, -1, 2)"),
                            {.least_isa = Isa::avx2});
  for (const std::string_view weights : {"[1,1,19,34]@[1,1,1,19]", "[1,1,19,34]"})
    expect_kernel_matches(
        "simd_convolution",
        cat("%x: f32[2,7,6,38]\n%w: f32", weights, "\n%y: f32[2,4,6,34] = convolution(%x, %w) ",
            "{strides=[2,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0], groups=2}"),
        {.least_isa = Isa::avx2});
}

TEST(SimdMatmul, RunsOtherEpiloguesOnTransposedBf16Weights) {
  for (const auto [m, k, n] : sizes) {
    expect_kernel_matches(
        "simd_matmul",
        cat("%x: bf16[2,", m, ",", k, "]\n%w: const bf16[", k, ",", n, "]@[1,", k, "]\n%b: bf16[",
            n, "]\n%c: f32[2,", m, ",1]\n%y: bf16[2,", m, ",", n,
            "] = matmul(%x, %w, %b, %c) {post=[add(_, $2), gelu_erf, sub($3, _)]}"),
        {.least_isa = Isa::avx512_bf16});
  }
}

TEST(SimdMatmul, SumsBytesExactly) {
  for (const std::string_view type : {"u8", "s8"}) {
    for (const auto [m, k, n] : sizes) {
      expect_kernel_matches("simd_matmul",
                            cat("%x: ", type, "[3,", m, ",", k, "]\n%w: s8[3,", k, ",", n,
                                "]\n%s: f32[1]\n%y: f32[3,", m, ",", n,
                                "] = matmul(%x, %w, %s) {zero_point=7, post=[mul(_, $2)]}"));
    }
  }
  expect_kernel_matches("simd_matmul", "%x: u8[1,2]\n%w: s8[2,1]\n%y: f32[1,1] = matmul(%x, %w)",
                        {.inputs = {{0, {255}}, {1, {127}}}, .each_within = 0});
}

// The zero point cancels sums that are far too large for an f32 to hold exactly.
TEST(SimdMatmul, KeepsExtremeBytesExactAcrossBlocksOfTheDepth) {
  for (const int rows : {2, 23}) {
    expect_kernel_matches(
        "simd_matmul",
        cat("%x: u8[", rows, ",9001]\n%w: const s8[9001,43]\n%y: f32[", rows,
            ",43] = matmul(%x, %w) {zero_point=254}"),
        {.inputs = {{0, {255, 255, 254}}, {1, {127, 127, 127, -128, 127}}}, .each_within = 0});
  }
}

TEST(SimdConvolution, GathersPaddedStridedAndDilatedWindows) {
  for (const std::string_view types :
       {"f32[2,7,6,6]\n%w: const f32", "u8[2,7,6,6]\n%w: const s8", "s8[2,7,6,6]\n%w: const s8"}) {
    expect_kernel_matches(
        "simd_convolution",
        cat("%x: ", types,
            "[3,2,3,34]@[2,1,6,18]\n%y: f32[2,5,6,34] = convolution(%x, %w) {strides=[2,1], ",
            "dilations=[1,2], pads_begin=[3,1], pads_end=[1,1], groups=2, zero_point=",
            types[0] == 'f' ? 0 : 9, "}"));
  }
}

// The channels give rows of taps of every length that is copied in its own way, and the deepest
// windows are cut into blocks.
TEST(SimdConvolution, GathersLinesOfWindowsTogether) {
  for (const std::string_view type : {"f32", "u8", "s8"}) {
    for (const int channels : {1, 2, 3, 7, 131}) {
      expect_kernel_matches(
          "simd_convolution",
          cat("%x: ", type, "[2,4,21,", channels, "]\n%w: const ", type == "f32" ? type : "s8",
              "[3,3,", channels, ",19]\n%y: f32[2,4,12,19] = convolution(%x, %w) {strides=[1,2], ",
              "dilations=[1,1], pads_begin=[1,1], pads_end=[1,3], zero_point=",
              type == "f32" ? 0 : 9, "}"));
    }
  }
}

TEST(DnnlProducts, ScaleAndRequantiseSumsOfBytes) {
  const KernelCheck with_vnni{.inputs = {{2, {1e-4, 2e-4, 3e-4}}}, .least_isa = Isa::avx512_vnni};
  const std::string_view post =
      "zero_point=9, post=[mul(_, $2), add(_, $3), relu, mul(_, 25), add(_, 3)]}";
  for (const std::string_view type : {"u8", "s8"}) {
    expect_kernel_matches(
        "dnnl_convolution",
        cat("%x: ", type,
            "[1,9,9,8]\n%w: const s8[3,3,8,24]\n%s: f32[24]\n%b: f32[24]\n%y: f32[1,9,9,24] = "
            "convolution(%x, %w, %s, %b) ",
            "{strides=[1,1], dilations=[1,1], pads_begin=[1,1], pads_end=[1,1], ", post),
        with_vnni);
    expect_kernel_matches("dnnl_matmul",
                          cat("%x: ", type,
                              "[9,70]\n%w: const s8[70,24]\n%s: f32[24]\n%b: f32[24]\n%y: "
                              "f32[9,24] = matmul(%x, %w, %s, %b) {",
                              post),
                          with_vnni);
  }
}

std::string compressed(int rows, std::string_view codes, std::string_view scales,
                       std::string_view zeros) {
  return cat("%x: f32[", rows, ",1120]\n%w: ", codes, "\n%s: ", scales, "\n%z: ", zeros,
             "\n%b: f32[70]\n%y: f32[", rows,
             ",70] = compressed_matmul(%x, %w, %s, %z, %b) {post=[add(_, $4), ",
             rows % 2 == 0 ? "relu" : "swish", "]}");
}

TEST(CompressedMatmul, ReadsPackedWeightsForFewRowsAndForMany) {
  for (const int rows : {1, 2, 7, 20}) {
    const std::string_view kernel = rows < 16 ? "simd_compressed_rows" : "simd_compressed_matmul";
    expect_kernel_matches(kernel, compressed(rows, "const u4[1120,70]", "f16[35,70]", "u4[35,70]"));
    expect_kernel_matches(kernel,
                          compressed(rows, "const s4[1120,70]@[1,1120]", "f32[140,70]", "f32[]"));
    expect_kernel_matches(kernel, compressed(rows, "const s8[1120,70]", "bf16[1,70]", "s8[1,70]"));
  }
}

TEST(CompressedMatmul, TakesDepthsThatEndInsideAWord) {
  for (const std::string_view kernel : {"simd_compressed_rows", "simd_compressed_matmul"})
    expect_kernel_matches(kernel,
                          "%x: f32[3,21]\n%w: const u4[21,5]\n%s: f32[]\n%z: u8[]\n%y: f32[3,5] = "
                          "compressed_matmul(%x, %w, %s, %z)");
}

TEST(CompressedMatmul, ReadsOtherWeightsWhereTheyLie) {
  expect_kernel_matches("simd_compressed_matmul",
                        compressed(3, "u4[1120,70]", "f32[1120,7]", "u8[1120,7]"));
  expect_kernel_matches("simd_compressed_matmul",
                        compressed(4, "s8[1120,70]@[1,1120]", "f16[56,70]", "s32[56,70]"));
  expect_kernel_matches("simd_compressed_matmul",
                        "%x: f32[2,3,5,12]\n%w: s4[3,12,9]\n%s: f32[3,4,9]\n%z: s4[3,4,9]\n%y: "
                        "f32[2,3,5,9] = compressed_matmul(%x, %w, %s, %z)");
}

}  // namespace
}  // namespace tenon::test
