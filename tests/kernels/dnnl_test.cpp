#include <format>

#include "kernels/processor.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

// Both what oneDNN fuses and what is left to run after it. $2 is per channel and $3 is full.
constexpr std::array epilogues{
    "add(_, $2), add(_, $3)",
    "add(_, $2), add(_, $3), relu",
    "mul(_, $2), sigmoid, sub(_, $3)",
    "sub($3, _), gelu_erf, mul(_, $2)",
    "add(_, $3), mul(_, $3), add(_, $2)",
    "add(_, $2), swish, add(_, $3), clamp(_, 0, 1)",
    "mul(_, 2), add(_, 1), leaky_relu(_, 0.3), max(_, $2), add(_, $3)",
    "add(_, $2), tanh, mul(_, ^), add(_, $3)",
};

std::vector<std::string> fast_types() {
  if (kernels::multiplies_fast(DataType::bf16, kernels::best_isa())) return {"f32", "bf16"};
  return {"f32"};
}

TEST(DnnlMatmul, RunsEpiloguesInOrder) {
  for (const std::string& type : fast_types())
    for (const char* post : epilogues)
      expect_kernel_matches("dnnl_matmul", std::format(R"(
          %a: {0}[2,5,23], %w: const {0}[23,19], %c: {0}[19], %f: {0}[2,5,19]
          %y: {0}[2,5,19] = matmul(%a, %w, %c, %f) {{post=[{1}]}})",
                                                       type, post));
}

TEST(DnnlMatmul, TakesEveryBroadcastOfAnOperand) {
  for (const int columns : {1, 19})
    for (const char* shape : {"", "5,1", "3,1,1", "3,5,1", "1,5,1"})
      expect_kernel_matches("dnnl_matmul", std::format(R"(
          %a: f32[3,5,7]@[35,1,5], %b: f32[3,7,{0}], %c: f32[{1}]
          %y: f32[3,5,{0}] = matmul(%a, %b, %c) {{post=[mul(_, $2)]}})",
                                                       columns, shape));
}

TEST(DnnlMatmul, TakesAnyStrides) {
  for (const char* a : {"35,7,1", "35,1,5", "7,14,1", "90,18,2", "0,0,1"})
    for (const char* b : {"f32[2,7,9]", "f32[1,7,9]@[1,1,7]", "const f32[7,9]@[11,1]"})
      for (const char* y : {"45,9,1", "9,18,1", "45,1,5"})
        expect_kernel_matches("dnnl_matmul", std::format(R"(
            %a: f32[2,5,7]@[{}], %b: {}
            %y: f32[2,5,9]@[{}] = matmul(%a, %b))",
                                                         a, b, y));
}

TEST(DnnlMatmul, FindsTheChannelOfAnOperandInAResultWithGaps) {
  expect_kernel_matches("dnnl_matmul", R"(
      %x: f32[1,8,17,2], %w: f32[1,8,2,9]@[144,18,1,2], %s: f32[], %c: f32[9]
      %y: f32[1,8,17,9]@[1368,171,10,1] = matmul(%x, %w, %s, %c) {post=[mul(_, $2), add(_, $3)]})");
}

TEST(DnnlMatmul, KeepsNanAndInfinityThroughActivations) {
  for (const char* post : {"relu", "clamp(_, 0, 6)", "max(_, 0)", "min(_, 0)", "exp", "gelu_erf",
                           "sigmoid", "tanh", "swish", "hard_swish", "abs", "leaky_relu(_, 0.3)"})
    expect_kernel_matches(
        "dnnl_matmul",
        std::format(R"(
        %a: f32[6,1], %w: const f32[1,17]
        %y: f32[6,17] = matmul(%a, %w) {{post=[{}]}})",
                    post),
        {.inputs = {{0, {nan, inf, -inf, 3e38, -3e38, -1}}, {1, {1}}}, .each_within = 1e-5});
}

TEST(DnnlConvolution, RunsEpiloguesInOrder) {
  for (const std::string& type : fast_types())
    for (const char* post : epilogues)
      expect_kernel_matches("dnnl_convolution", std::format(R"(
          %x: {0}[2,6,5,7], %w: const {0}[3,2,7,19], %c: {0}[19], %f: {0}[2,3,5,19]
          %y: {0}[2,3,5,19] = convolution(%x, %w, %c, %f) {{strides=[2,1], dilations=[1,1], pads_begin=[1,0], pads_end=[0,1], post=[{1}]}})",
                                                            type, post));
}

TEST(DnnlConvolution, TakesGroupsAndDilation) {
  for (const int groups : {1, 2, 20})
    expect_kernel_matches("dnnl_convolution", std::format(R"(
        %x: f32[1,9,8,20], %w: f32[3,3,{},20]
        %y: f32[1,7,8,20] = convolution(%x, %w) {{strides=[1,1], dilations=[2,1], pads_begin=[1,1], pads_end=[1,1], groups={}}})",
                                                          20 / groups, groups));
}

TEST(DnnlConvolution, SlidesOverOneOrThreeAxes) {
  expect_kernel_matches("dnnl_convolution", R"(
      %x: f32[2,9,3], %w: const f32[3,3,5]
      %y: f32[2,7,5]@[35,1,7] = convolution(%x, %w) {strides=[1], dilations=[1], pads_begin=[0], pads_end=[0]})");
  expect_kernel_matches("dnnl_convolution", R"(
      %x: f32[1,3,4,5,6], %w: const f32[2,1,3,6,17]
      %y: f32[1,2,4,3,17] = convolution(%x, %w) {strides=[1,1,1], dilations=[1,1,1], pads_begin=[0,0,0], pads_end=[0,0,0]})");
}

TEST(DnnlConvolution, IgnoresStaleScratchOnAVolumeOfOneChannel) {
  for (const std::string& type : fast_types())
    expect_kernel_matches("dnnl_convolution", std::format(R"(
        %x: {0}[4,1,3,2,1], %w: {0}[2,3,2,1,8]
        %y: {0}[4,2,4,1,8] = convolution(%x, %w) {{strides=[1,1,2], dilations=[1,1,1], pads_begin=[1,1,1], pads_end=[1,2,0]}})",
                                                          type));
}

}  // namespace
}  // namespace tenon::test
