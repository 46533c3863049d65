#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(Canonicalize, MergesPermutes) {
  expect_rewrite(canonicalize, R"(
    %x: f32[2,3,4]
    %a: f32[3,2,4] = permute(%x) {order=[1,0,2]}
    %y: f32[3,4,2] = permute(%a) {order=[0,2,1]})",
                 "%y: f32[3,4,2] = permute(%x) {order=[1,2,0]}");
}

TEST(Canonicalize, DropsViewsAndCopiesThatUndoEachOther) {
  expect_rewrite(canonicalize, R"(
    %x: f32[2,3]
    %a: f32[3,2] = permute(%x) {order=[1,0]}
    %b: f32[2,3] = permute(%a) {order=[1,0]}
    %c: f32[6] = reshape(%b)
    %d: f32[2,3] = reshape(%c)
    %y: f32[2,3] = eltwise(%d) {steps=[copy]})",
                 "return %x");
}

TEST(Canonicalize, KeepsASquareTransposeAndAConversion) {
  expect_unchanged(canonicalize, R"(
    %x: f32[3,3]
    %t: f32[3,3] = permute(%x) {order=[1,0]}
    %narrow: bf16[3,3] = eltwise(%x) {steps=[copy]})");
}

TEST(Canonicalize, SinksAPermuteBelowPointwiseWork) {
  expect_rewrite(canonicalize, R"(
    %x: f32[2,3], %w: f32[3,4], %b: f32[4,1], %r: f32[4,2]
    %p: f32[2,4] = matmul(%x, %w)
    %t: f32[4,2] = permute(%p) {order=[1,0]}
    %y: f32[4,2] = eltwise(%t, %b, %r) {steps=[add(_, $1), sub($2, _)]})",
                 R"(
    %p: f32[2,4] = matmul(%x, %w)
    %bias: f32[4] = reshape(%b)
    %turned: f32[2,4] = permute(%r) {order=[1,0]}
    %s: f32[2,4] = eltwise(%p, %bias, %turned) {steps=[add(_, $1), sub($2, _)]}
    %y: f32[4,2] = permute(%s) {order=[1,0]})");
}

TEST(Canonicalize, SinksAReshapeThatKeepsTheBiasAxis) {
  expect_rewrite(canonicalize, R"(
    %x: f32[6,3], %w: f32[3,4], %b: f32[4]
    %p: f32[6,4] = matmul(%x, %w)
    %r: f32[2,3,4] = reshape(%p)
    %y: f32[2,3,4] = eltwise(%r, %b) {steps=[add(_, $1)]})",
                 R"(
    %p: f32[6,4] = matmul(%x, %w)
    %s: f32[6,4] = eltwise(%p, %b) {steps=[add(_, $1)]}
    %y: f32[2,3,4] = reshape(%s))");
}

TEST(Canonicalize, KeepsAReshapeThatAnOperandNeeds) {
  expect_unchanged(canonicalize, R"(
    %x: f32[6,3], %w: f32[3,4], %b: f32[3,1]
    %p: f32[6,4] = matmul(%x, %w)
    %r: f32[2,3,4] = reshape(%p)
    %y: f32[2,3,4] = eltwise(%r, %b) {steps=[add(_, $1)]})");
}

TEST(Canonicalize, KeepsAViewAboveWorkThatDependsOnAxes) {
  expect_unchanged(canonicalize, R"(
    %x: f32[4,3], %w: f32[3,4]
    %p: f32[4,4] = matmul(%x, %w)
    %t: f32[4,4] = permute(%p) {order=[1,0]}
    %y: f32[4,4] = eltwise(%t) {steps=[softmax], axis=-1}
    %z: f32[4,4] = eltwise(%t) {steps=[add(_, @-1)]})");
}

}  // namespace
}  // namespace tenon::passes
