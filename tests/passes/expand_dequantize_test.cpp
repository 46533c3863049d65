#include <gtest/gtest.h>

#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

using passes::expand_dequantize;

TEST(ExpandDequantize, SplitsAGroupedAxisInTwo) {
  expect_rewrite(expand_dequantize, R"(
      %x: u4[6,5]
      %s: f32[2,5]
      %z: f32[] = literal() {values=[8]}
      %y: f32[6,5] = dequantize(%x, %s, %z))",
                 R"(
      %a: u4[2,3,5] = reshape(%x)
      %b: f32[2,1,5] = reshape(%s)
      %c: f32[2,3,5] = eltwise(%a, %b) {steps=[sub(_, 8), mul(_, $1)]}
      %y: f32[6,5] = reshape(%c))");
}

TEST(ExpandDequantize, GivesEachPointwiseUserItsOwn) {
  expect_rewrite(expand_dequantize, R"(
      %x: s8[7]
      %s: f32[] = literal() {values=[0.5]}
      %z: f32[] = literal() {values=[0]}
      %d: f32[7] = dequantize(%x, %s, %z)
      %a: f32[7] = eltwise(%d) {steps=[relu]}
      %b: f32[7] = eltwise(%d) {steps=[abs]})",
                 R"(
      %d: f32[7] = eltwise(%x) {steps=[mul(_, 0.5)]}
      %a: f32[7] = eltwise(%d) {steps=[relu]}
      %e: f32[7] = eltwise(%x) {steps=[mul(_, 0.5)]}
      %b: f32[7] = eltwise(%e) {steps=[abs]})");
}

TEST(ExpandDequantize, TakesEmptyCodesInGroups) {
  expect_rewrite(expand_dequantize, R"(
      %x: s4[16,0], %s: f32[2,0], %z: f32[]
      %y: f32[16,0] = dequantize(%x, %s, %z))",
                 "%y: f32[16,0] = eltwise(%x) {steps=[copy]}");
}

TEST(ExpandDequantize, LeavesCompressedWeights) {
  expect_unchanged(
      expand_dequantize,
      "%x: f32[2,8]\n%w: s8[8,3]\n%s: f32[]\n%y: f32[2,3] = compressed_matmul(%x, %w, %s, %s)");
}

}  // namespace
}  // namespace tenon::test
