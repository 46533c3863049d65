#include <gtest/gtest.h>

#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

using passes::fold_requantize;

TEST(FoldRequantize, LeavesOneFactorForEachTensorAndOneShift) {
  expect_rewrite(fold_requantize, R"(
      %x: u8[3,8]
      %w: const s8[8,5]
      %s: const f32[5]
      %r: s8[3,5]
      %y: u8[3,5] = matmul(%x, %w, %s, %r) {post=[mul(_, $2), sub($3, 4), mul(_, 0.5), add(#0, _), relu, mul(_, 4), add(_, 10)]})",
                 R"(
      %f: f32[5] = eltwise(%s) {steps=[mul(_, 4)]}
      %y: u8[3,5] = matmul(%x, %w, %f, %r) {post=[mul(_, $2), add(_, 2), mul($3, 2), add(_, #1), clamp(_, 10, inf)]})");
}

TEST(FoldRequantize, DropsAReluThatSaturationDoes) {
  expect_rewrite(fold_requantize,
                 "%x: s8[9]\n%y: u8[9] = eltwise(%x) {steps=[mul(_, 0.5), relu, mul(_, 4)]}",
                 "%y: u8[9] = eltwise(%x) {steps=[mul(_, 2)]}");
}

TEST(FoldRequantize, LeavesNegativeScalesFloatSourcesAndFloatResults) {
  expect_unchanged(fold_requantize,
                   "%x: s8[9]\n%y: s8[9] = eltwise(%x) {steps=[mul(_, 0.5), relu, mul(_, -4)]}");
  expect_unchanged(
      fold_requantize,
      "%x: f32[9]\n%y: s8[9] = eltwise(%x) {steps=[sub(_, 3), mul(_, 0.5), mul(_, 4)]}");
  expect_unchanged(
      fold_requantize,
      "%x: s8[9]\n%y: f32[9] = eltwise(%x) {steps=[sub(_, 3), mul(_, 0.5), mul(_, 4)]}");
}

}  // namespace
}  // namespace tenon::test
