#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

void expect_program(std::string_view text, const KernelCheck& check = {}) {
  expect_kernel_matches("simd_program", text, check);
}

TEST(Program, RunsALongChainOverBlocksOfEverySize) {
  expect_program(R"(
      %a: f32[3,723], %b: f32[723]
      %y: f32[3,723] = eltwise(%a, %b) {steps=[sub($0, $1), square, mul(_, #0), tanh, add(_, 2), mul($0, $1), div(_, #4)]})");
}

TEST(Program, StaysInBoundsAtRaggedSizes) {
  for (const char* type : {"f32", "bf16", "f16"})
    for (const int size : {1, 3, 15, 16, 17, 63, 65, 255, 257, 1031, 40001})
      expect_program(std::format(R"(
          %a: {0}[{1}], %b: {0}[{1}]
          %y: {0}[{1}] = eltwise(%a, %b) {{steps=[sub($0, $1), tanh, mul(_, 3)]}})",
                                 type, size));
}

TEST(Program, BroadcastsEitherOperand) {
  for (const char* shape : {"", "1", "19", "5,1", "5,19", "3,1,1", "3,1,19", "3,5,1"})
    expect_program(std::format(R"(
        %a: f32[3,5,19], %b: f32[{}]
        %y: f32[3,5,19] = eltwise(%a, %b) {{steps=[sub($1, $0), max(_, $1)]}})",
                               shape));
  expect_program(R"(
      %a: f32[7,1], %b: bf16[1,33]
      %y: f32[7,33] = eltwise(%a, %b) {steps=[sub($0, $1)]})");
}

TEST(Program, ReadsAndWritesAnyStrides) {
  for (const char* from : {"95,19,1", "120,21,1", "1,3,15", "190,38,2", "0,0,1", "5,1,0"})
    for (const char* to : {"95,19,1", "130,23,1", "1,57,3", "285,57,3"})
      expect_program(std::format(R"(
          %x: f32[3,5,19]@[{}]
          %y: f32[3,5,19]@[{}] = eltwise(%x) {{steps=[add(_, 1)]}})",
                                 from, to));
}

TEST(Program, SelectsByMaskAndByCoordinates) {
  expect_program(R"(
      %mask: boolean[2,1,21], %x: f32[2,9,21]
      %y: f32[2,9,21] = eltwise(%mask, %x) {steps=[select($0, $1, -2), greater_equal(@-2, @-1), select(_, #0, 5)]})");
}

TEST(Program, WritesSeveralResults) {
  expect_program(R"(
      %x: f32[6,37]
      %y: bf16[6,37], %m: f32[6,1] = eltwise(%x) {steps=[mean, sub($0, _) -> #1, #0], axis=-1})");
}

TEST(Program, ReducesAlongAnyAxis) {
  const std::map<int, std::string> reduced{{-3, "1,18,37"}, {-2, "5,1,37"}, {-1, "5,18,1"}};
  for (const char* fn : {"sum", "mean", "product", "largest", "smallest", "log_sum_exp"})
    for (const auto& [axis, shape] : reduced)
      expect_program(std::format(R"(
          %x: f32[5,18,37]
          %y: f32[{}] = eltwise(%x) {{steps=[add(_, 0.5), {}], axis={}}})",
                                 shape, fn, axis));
}

TEST(Program, NormalisesLinesOfAnyLengthAndStride) {
  for (const char* steps :
       {"softmax", "mean, sub($0, _), square, mean, add(_, 0.01), sqrt, div(#1, _)"})
    for (const int length : {1, 2, 17, 300, 9001})
      for (const std::string& strides : {std::format("{},1", length), std::string("1,5")})
        expect_program(std::format(R"(
            %x: f32[5,{0}]@[{1}]
            %y: f32[5,{0}]@[{1}] = eltwise(%x) {{steps=[{2}], axis=-1}})",
                                   length, strides, steps));
}

TEST(Program, CarriesNanAndInfinityAlongALine) {
  const Numbers rows{1, nan, 2, -inf, -inf, -inf, 1, inf, 2, -inf, 0, 1, -3e38, -3e38, -3e38};
  for (const char* fn : {"sum", "largest", "smallest", "log_sum_exp", "softmax", "softmax_or_zero"})
    expect_program(std::format(R"(
        %x: f32[5,3]
        %y: f32[5,3] = eltwise(%x) {{steps=[{}], axis=-1}})",
                               fn),
                   {.inputs = {{0, rows}}, .each_within = 1e-5});
}

}  // namespace
}  // namespace tenon::test
