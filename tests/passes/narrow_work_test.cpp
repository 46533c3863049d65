#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

using passes::narrow_work;

TEST(NarrowWork, ComputesOneTokenOfEachSequence) {
  expect_rewrite(narrow_work, R"(
      %x: f32[2,5,4], %w: const f32[4,4]
      %n: f32[2,5,4] = eltwise(%x) {steps=[softmax], axis=-1}
      %rows: f32[10,4] = reshape(%n)
      %p: f32[10,4] = matmul(%rows, %w)
      %q: f32[2,5,4] = reshape(%p)
      %s: f32[2,5,4] = eltwise(%q, %n) {steps=[add(_, $1)]}
      %y: f32[2,1,4] = slice(%s) {axis=1, start=3})",
                 R"(
      %token: f32[2,1,4] = slice(%x) {axis=1, start=3}
      %n: f32[2,1,4] = eltwise(%token) {steps=[softmax], axis=-1}
      %rows: f32[2,4] = reshape(%n)
      %p: f32[2,4] = matmul(%rows, %w)
      %q: f32[2,1,4] = reshape(%p)
      %y: f32[2,1,4] = eltwise(%q, %n) {steps=[add(_, $1)]})");
}

TEST(NarrowWork, LeavesWorkThatNeedsTheRest) {
  for (const char* work : {"eltwise(%x) {steps=[softmax], axis=-2}",
                           "eltwise(%x) {steps=[add(_, @-2)]}", "reshape(%z)"})
    expect_unchanged(narrow_work, std::string(R"(
        %x: f32[6,4], %z: f32[4,6]
        %a: f32[6,4] = )") + work + R"(
        %y: f32[2,4] = slice(%a) {axis=0, start=1})");
  expect_unchanged(narrow_work, R"(
      %x: f32[6,4]
      %a: f32[6,4] = eltwise(%x) {steps=[relu]}
      %y: f32[2,4] = slice(%a) {axis=0, start=1}
      %z: f32[2,4] = slice(%a) {axis=0, start=2})");
}

}  // namespace
}  // namespace tenon::test
