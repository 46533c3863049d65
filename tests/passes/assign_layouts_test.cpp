#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(AssignLayouts, PointwiseWorkFollowsItsInput) {
  expect_rewrite(assign_layouts, R"(
    %x: f32[2,3]@[1,2]
    %y: f32[2,3] = eltwise(%x) {steps=[relu]})",
                 "%y: f32[2,3]@[1,2] = eltwise(%x) {steps=[relu]}");
}

TEST(AssignLayouts, ATransposeIsOnlyStrides) {
  expect_rewrite(assign_layouts, R"(
    %x: f32[2,3], %w: f32[4,3]
    %t: f32[3,4] = permute(%w) {order=[1,0]}
    %y: f32[2,4] = matmul(%x, %t))",
                 R"(
    %t: f32[3,4]@[1,3] = permute(%w) {order=[1,0]}
    %y: f32[2,4] = matmul(%x, %t))");
}

TEST(AssignLayouts, AProducerWritesWhatAReshapeNeeds) {
  expect_rewrite(assign_layouts, R"(
    %a: f32[2,3,5], %b: f32[2,5,4]
    %heads: f32[2,3,4] = matmul(%a, %b)
    %t: f32[3,2,4] = permute(%heads) {order=[1,0,2]}
    %y: f32[3,8] = reshape(%t))",
                 R"(
    %heads: f32[2,3,4]@[4,8,1] = matmul(%a, %b)
    %t: f32[3,2,4] = permute(%heads) {order=[1,0,2]}
    %y: f32[3,8] = reshape(%t))");
}

TEST(AssignLayouts, CopiesOnceForAllThatNeedADenseInput) {
  expect_rewrite(assign_layouts, R"(
    %x: f32[1,4,2]@[8,1,4]
    %y: f32[1,2,2] = pool(%x) {kernel=[2], strides=[2], dilations=[1], pads_begin=[0], pads_end=[0]}
    %z: f32[8] = reshape(%x))",
                 R"(
    %dense: f32[1,4,2] = eltwise(%x) {steps=[copy]}
    %y: f32[1,2,2] = pool(%dense) {kernel=[2], strides=[2], dilations=[1], pads_begin=[0], pads_end=[0]}
    %z: f32[8] = reshape(%dense))");
}

TEST(AssignLayouts, WritesPaddedRowsDirectlyButCopiesToColumns) {
  expect_rewrite(assign_layouts, R"(
    %x: f32[2,3], %v: f32[3,4], %w: f32[3,4]
    %y: f32[2,4] = matmul(%x, %v)
    %z: f32[2,4] = matmul(%x, %w)
    return %y@[6,1], %z@[1,2])",
                 R"(
    %y: f32[2,4]@[6,1] = matmul(%x, %v)
    %rows: f32[2,4] = matmul(%x, %w)
    %z: f32[2,4]@[1,2] = eltwise(%rows) {steps=[copy]}
    return %y@[6,1], %z@[1,2])");
}

TEST(AssignLayouts, GivesEachOutputMemoryOfItsOwn) {
  expect_rewrite(assign_layouts, R"(
    %x: f32[4]
    %y: f32[4] = eltwise(%x) {steps=[relu]}
    return %x, %y, %y)",
                 R"(
    %same: f32[4] = eltwise(%x) {steps=[copy]}
    %y: f32[4] = eltwise(%x) {steps=[relu]}
    %again: f32[4] = eltwise(%y) {steps=[copy]}
    return %same, %y, %again)");
}

}  // namespace
}  // namespace tenon::passes
