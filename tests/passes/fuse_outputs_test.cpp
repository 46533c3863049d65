#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(FuseOutputs, WritesASumAndItsSoftmaxInOnePass) {
  expect_rewrite(fuse_outputs, R"(
    %x: f32[2,4], %r: f32[2,4]
    %sum: f32[2,4] = eltwise(%x, %r) {steps=[add(_, $1)]}
    %y: f32[2,4] = eltwise(%sum) {steps=[softmax], axis=-1}
    return %y, %sum)",
                 "%y: f32[2,4], %sum: f32[2,4] = eltwise(%x, %r) {steps=[add(_, $1), softmax -> "
                 "#1, #0], axis=-1}");
}

TEST(FuseOutputs, MakesNoCycleAroundAThirdOp) {
  expect_unchanged(fuse_outputs, R"(
    %x: f32[2,4], %w: f32[4,4]
    %a: f32[2,4] = eltwise(%x) {steps=[relu]}
    %p: f32[2,4] = matmul(%a, %w)
    %y: f32[2,4] = eltwise(%a, %p) {steps=[add(_, $1)]})");
}

TEST(FuseOutputs, KeepsAResultThatItsUserBroadcasts) {
  expect_unchanged(fuse_outputs, R"(
    %x: f32[2,4], %v: f32[4]
    %a: f32[4] = eltwise(%v) {steps=[exp]}
    %y: f32[2,4] = eltwise(%x, %a) {steps=[add(_, $1)]}
    return %y, %a)");
}

}  // namespace
}  // namespace tenon::passes
