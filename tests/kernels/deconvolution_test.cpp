#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

constexpr const char* window = "strides=[2,1], dilations=[1,2], pads_begin=[1,0], pads_end=[0,1]";

TEST(Deconvolution, TakesGroupsOutputPaddingAndAnEpilogue) {
  for (const char* type : {"f32", "bf16", "f16"})
    for (const int groups : {1, 2, 6})
      expect_kernel_matches("dnnl_deconvolution",
                            std::format(R"(
          %x: {0}[2,4,5,6], %w: const {0}[3,2,{1},18], %c: {0}[18], %f: {0}[2,9,6,18]
          %y: {0}[2,9,6,18] = deconvolution(%x, %w, %c, %f) {{{2}, groups={3}, post=[add(_, $2), add(_, $3), tanh, relu]}})",
                                        type, 6 / groups, window, groups),
                            {.least_isa = Isa::avx2});
}

TEST(Deconvolution, ReadsNoFurtherThanAnOperandWhoseRowsAreNotWholeStrides) {
  for (const int places : {1, 2, 9})
    expect_kernel_matches("dnnl_deconvolution",
                          std::format(R"(
        %x: f32[5,{0},33], %w: const f32[2,33,45], %f: f32[5,{1},45]
        %y: f32[5,{1},45] = deconvolution(%x, %w, %f) {{strides=[3], dilations=[1], pads_begin=[0], pads_end=[1], post=[mul(_, $2)]}})",
                                      places, (3 * places) - 2),
                          {.least_isa = Isa::avx2});
}

TEST(Deconvolution, MultipliesBytesWithoutSaturating) {
  for (const char* type : {"u8", "s8"})
    for (const int zero : {0, 7})
      for (const int groups : {1, 2, 6})
        expect_kernel_matches("dnnl_deconvolution",
                              std::format(R"(
            %x: {0}[2,4,5,6], %w: const s8[3,2,{1},6], %scale: f32[6]
            %y: f32[2,8,6,6] = deconvolution(%x, %w, %scale) {{{2}, groups={3}, zero_point={4}, post=[mul(_, $2)]}})",
                                          type, 6 / groups, window, groups, zero),
                              {.inputs = {{1, {127, 127, -128, 5, 126}}}, .least_isa = Isa::avx2});
}

TEST(WeightsGradient, TakesGroupsAndAnyStridesOfItsResult) {
  for (const char* type : {"f32", "bf16", "f16"})
    for (const int groups : {1, 2, 6})
      for (const char* strides : {"", "@[2,1,6,40]"})
        expect_kernel_matches("dnnl_weights_gradient",
                              std::format(R"(
            %x: {0}[2,8,6,6], %g: {0}[2,4,5,18]
            %w: {0}[3,2,{1},18]{2} = weights_gradient(%x, %g) {{{3}, groups={4}}})",
                                          type, 6 / groups, strides, window, groups),
                              {.least_isa = Isa::avx2});
}

TEST(WeightsGradient, StaysInItsScratchpadWithOneTapAndStrides) {
  for (const int channels : {1, 3, 4, 12})
    for (const int width : {43, 45})
      expect_kernel_matches("dnnl_weights_gradient",
                            std::format(R"(
          %x: f32[2,40,{0},{1}], %g: f32[2,20,15,8]
          %w: f32[1,1,{1},8] = weights_gradient(%x, %g) {{strides=[2,3], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0]}})",
                                        width, channels),
                            {.least_isa = Isa::avx2});
}

TEST(WeightsGradient, IsRightWhereOneDnnIsNotInBf16) {
  expect_kernel_matches("dnnl_weights_gradient", R"(
      %x: bf16[2,2,1,5,11], %g: bf16[2,2,1,5,2]
      %w: bf16[3,2,3,11,2] = weights_gradient(%x, %g) {strides=[1,1,1], dilations=[1,1,1], pads_begin=[1,0,1], pads_end=[1,1,1]})",
                        {.least_isa = Isa::avx2});
}

}  // namespace
}  // namespace tenon::test
