#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

const KernelCheck large{
    .inputs = {{0, {16777217, -2147483647, 2147483645}}, {1, {16777218, 16777217, 5, -9}}},
    .each_within = 0};

TEST(Integers, AreExactAndSaturate) {
  for (const auto& [type, fn] :
       {std::pair{"s32", "add"}, {"s32", "sub"}, {"boolean", "greater_equal"}})
    for (const char* second : {"[5,37]", "[5,1]", "[5,37]@[1,5]"})
      expect_kernel_matches("simd_integers",
                            std::format(R"(
          %a: s32[2,5,37], %b: s32{}
          %y: {}[2,5,37] = eltwise(%a, %b) {{steps=[{}($0, $1)]}})",
                                        second, type, fn),
                            large);
}

TEST(Integers, MayHave64Bits) {
  const KernelCheck wide{.inputs = {{0, {0x1p40 + 1, -7, 0}}, {1, {-7, 3, 0, 5}}},
                         .each_within = 0};
  for (const char* step : {"add($0, $1)", "sub($1, $0)", "mul($0, $1)", "max($0, $1)",
                           "min($0, $1)", "select($1, $0, $1)", "equal($0, $1)", "greater($0, $1)"})
    expect_kernel_matches("simd_integers",
                          std::format(R"(
          %a: s64[3,301], %b: s64[3,301]@[1,3]
          %y: {}[3,301] = eltwise(%a, %b) {{steps=[{}]}})",
                                      *step == 'e' || *step == 'g' ? "boolean" : "s64", step),
                          wide);
}

TEST(Integers, MayMeetACoordinate) {
  expect_kernel_matches("simd_integers", R"(
      %a: s32[19]
      %y: s32[3,19] = eltwise(%a) {steps=[sub(@-2, $0)]})",
                        {.inputs = {{0, {16777219}}}, .each_within = 0});
  expect_kernel_matches("simd_program", R"(
      %a: s32[3,1]
      %y: boolean[3,19] = eltwise(%a) {steps=[greater_equal($0, @-1)]})",
                        {.inputs = {{0, {16777219, 7, -1}}}, .each_within = 0});
}

TEST(Integers, AreNotComparedInF32) {
  EXPECT_EQ(refusal_of("simd_program", R"(
      %a: s32[4], %b: s32[4]
      %y: boolean[4] = eltwise(%a, %b) {steps=[greater_equal($0, $1)]})"),
            "f32 cannot hold its integers exactly");
}

}  // namespace
}  // namespace tenon::test
