#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

using passes::fuse_attention;

std::string attention(std::string_view softmax, std::string_view rest = "") {
  return cat(R"(
      %q: f32[2,3,4]
      %k: f32[2,4,5]
      %v: f32[2,5,6]
      %m: f32[5]
      %s: f32[2,3,5] = matmul(%q, %k) {post=[mul(_, 0.5)]}
      %p: f32[2,3,5] = eltwise(%s, %m) {)",
             softmax, R"(}
      %y: f32[2,3,6] = matmul(%p, %v) {post=[relu]}
      )",
             rest);
}

TEST(FuseAttention, KeepsTheGraphsOwnScaleMaskAndMode) {
  expect_rewrite(fuse_attention, attention("steps=[add(_, $1), softmax_or_zero], axis=-1"), R"(
      %a: f32[] = literal() {values=[1]}
      %b: f32[] = literal() {values=[0]}
      %c: f32[] = literal() {values=[1]}
      %d: f32[] = literal() {values=[0]}
      %o: f32[2,3,6] = attention(%q, %k, %a, %b, %v, %c, %d, %m) {scores=[mul(_, 0.5), add(_, $7)], zero_if_masked=true}
      %y: f32[2,3,6] = eltwise(%o) {steps=[relu]})");
}

TEST(FuseAttention, ReadsOperandsFromBeforeTheyWereOnlyWidened) {
  constexpr std::string_view inputs = R"(
      %q: bf16[2,3,4]
      %k: f16[2,4,5]
      %v: bf16[2,5,6]
      %wv: f32[2,5,6] = eltwise(%v) {steps=[relu]})";
  expect_rewrite(fuse_attention, cat(inputs, R"(
      %wq: f32[2,3,4] = eltwise(%q) {steps=[copy]}
      %wk: f32[2,4,5] = eltwise(%k) {steps=[copy]}
      %s: f32[2,3,5] = matmul(%wq, %wk)
      %p: f32[2,3,5] = eltwise(%s) {steps=[mul(_, 0.5), softmax], axis=-1}
      %y: f32[2,3,6] = matmul(%p, %wv))"),
                 cat(inputs, R"(
      %a: f32[] = literal() {values=[1]}
      %b: f32[] = literal() {values=[0]}
      %c: f32[] = literal() {values=[1]}
      %d: f32[] = literal() {values=[0]}
      %y: f32[2,3,6] = attention(%q, %k, %a, %b, %wv, %c, %d) {scores=[mul(_, 0.5)]})"));
}

TEST(FuseAttention, LeavesAnotherAxisLaterStepsAndNeededWeights) {
  expect_unchanged(fuse_attention, attention("steps=[add(_, $1), softmax], axis=-2"));
  expect_unchanged(fuse_attention, attention("steps=[softmax, mul(_, $1)], axis=-1"));
  expect_unchanged(fuse_attention,
                   attention("steps=[add(_, $1), softmax], axis=-1", "return %y, %p"));
}

}  // namespace
}  // namespace tenon::test
