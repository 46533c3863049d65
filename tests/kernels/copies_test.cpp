#include <algorithm>
#include <format>
#include <numeric>

#include "interface/text.hpp"
#include "kernels/table.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

const KernelCheck exact{.each_within = 0};

TEST(Concat, JoinsStridedAndEmptyPartsAlongAnyAxis) {
  for (const char* type : {"f32", "bf16", "u8", "s64", "s4"}) {
    expect_kernel_matches("simd_concat",
                          std::format(R"(
        %a: {0}[3,17], %b: {0}[3,0], %c: {0}[3,2]@[1,3]
        %y: {0}[3,19]@[23,1] = concat(%a, %b, %c) {{axis=1}})",
                                      type),
                          exact);
    expect_kernel_matches("simd_concat",
                          std::format(R"(
        %a: {0}[1,17], %b: {0}[4,17]@[0,1]
        %y: {0}[6,17]@[1,6] = concat(%a, %b, %a) {{axis=0}})",
                                      type),
                          exact);
  }
}

TEST(Concat, KeepsIntegersThatNoFloatHolds) {
  expect_kernel_matches(
      "simd_concat", R"(
      %a: s32[2,3], %b: s32[2,2]@[1,2]
      %y: s32[2,5] = concat(%a, %b) {axis=1})",
      {.inputs = {{0, {16777217, -2147483647}}, {1, {2147483645}}}, .each_within = 0});
}

TEST(Copy, MovesEveryTypeBetweenLayouts) {
  for (const char* type : {"s64", "s32", "f16", "f8_e4m3", "u4"})
    for (const char* strides : {"[38,1]", "[35,1]", "[1,7]", "[70,2]"})
      expect_kernel_matches("simd_copy",
                            std::format(R"(
          %x: {0}[6,35]@[36,1]
          %y: {0}[6,35]@{1} = eltwise(%x) {{steps=[copy]}})",
                                        type, strides),
                            exact);
}

TEST(Copy, StreamsUnalignedRowsToAnOutputLargerThanTheCaches) {
  constexpr int64_t columns = 131;
  constexpr int64_t stride = 4200001;
  std::vector<int64_t> x(3 * columns);
  std::iota(x.begin(), x.end(), 1);
  std::vector<int64_t> y(3 * stride);
  const auto copy = kernels::copy_kernel({DataType::s64, {3, columns}, {columns, 1}},
                                         {DataType::s64, {3, columns}, {stride, 1}}, {});
  ASSERT_EQ(copy->traits().implementation, "copy");

  void* from = x.data();
  void* to = y.data();
  copy->run({{&from, 1}, {&to, 1}, nullptr, 1});

  for (int64_t i = 0; i < std::ssize(x); ++i)
    ASSERT_EQ(y[(i / columns * stride) + (i % columns)], x[i]);
  EXPECT_EQ(std::ranges::count(y, 0), std::ssize(y) - std::ssize(x));
}

TEST(Reorder, Transposes) {
  expect_kernel_matches("dnnl_reorder", R"(
      %x: f32[3,35,19]
      %y: f32[3,35,19]@[665,1,35] = eltwise(%x) {steps=[copy]})",
                        exact);
}

TEST(Reorder, LeavesArithmeticToOthers) {
  EXPECT_EQ(refusal_of("dnnl_reorder", R"(
      %x: f32[8,8]
      %y: f32[8,8]@[1,8] = eltwise(%x) {steps=[relu]})"),
            "it is not a plain copy");
}

TEST(Literal, WritesItsValues) {
  expect_kernel_matches("literal", "%y: f32[3] = literal() {values=[1.5, -2, 0]}", exact);
}

TEST(Requantize, RescalesAndSaturatesBytes) {
  // The factors are exact in binary, so the codes must be too.
  expect_kernel_matches(
      "simd_requantize", R"(
      %x: s8[2,70,128]@[9100,130,1]
      %a: f32[128]
      %b: f32[2,1,128]
      %y: s8[2,70,128] = eltwise(%x, %a, %b) {steps=[mul(_, $1), add(_, $2), relu]})",
      {.inputs = {{0, {-128, -3, 0, 1, 5, 90, 127}}, {1, {0.5, -1.5, 2}}, {2, {0, 0.25, -7, 3, 1}}},
       .each_within = 0});
  expect_kernel_matches(
      "simd_requantize",
      "%x: u8[130,64]\n%y: s8[130,64] = eltwise(%x) {steps=[mul(_, 1.5), add(_, -200)]}",
      {.inputs = {{0, {0, 47, 49, 133, 255}}}, .each_within = 0});
}

TEST(Transpose, MovesNarrowElementsAtRaggedSizes) {
  for (const std::string type : {"u8", "bf16"}) {
    for (const std::string shape :
         {"[2,16,16]@[256,1,16]", "[2,19,115]@[2300,1,20]", "[1,1100,37]@[0,1,1100]"})
      expect_kernel_matches("simd_transpose",
                            cat("%x: ", type, shape, "\n%y: ", type,
                                shape.substr(0, shape.find('@')), " = eltwise(%x) {steps=[copy]}"),
                            {.each_within = 0});
  }
}

}  // namespace
}  // namespace tenon::test
