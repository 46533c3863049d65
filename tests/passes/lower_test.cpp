#include "interface/schema.hpp"
#include "kernels/reference/spec_ops.hpp"
#include "passes/lowering/handlers.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(Lower, EveryOpHasAHandlerAndAReference) {
  ASSERT_FALSE(schemas().empty());
  for (const Schema& schema : schemas()) {
    const bool ours = schema.kind != OpKind::End && schema.kind != OpKind::Wildcard;
    EXPECT_EQ(lowering::handler_for(schema.kind) != nullptr, ours) << name_of(schema.kind);
    EXPECT_EQ(reference::spec_reference(schema.kind) != nullptr, ours) << name_of(schema.kind);
  }
}

TEST(Lower, TransposesBecomeViewsAndBiasTheFirstStep) {
  expect_rewrite(lower, R"(
    %x: f32[2,3], %w: const f32[4,3], %b: const f32[4]
    %y: f32[2,4] = MatMul(%x, %w, %b) {transpose_b=true})",
                 R"(
    %t: f32[3,4] = permute(%w) {order=[1,0]}
    %y: f32[2,4] = matmul(%x, %t, %b) {post=[add(_, $2)]})");
}

TEST(Lower, VectorsBecomeMatrices) {
  expect_rewrite(lower, R"(
    %x: f32[2,3], %v: f32[3]
    %y: f32[2] = MatMul(%x, %v))",
                 R"(
    %column: f32[3,1] = reshape(%v)
    %p: f32[2,1] = matmul(%x, %column)
    %y: f32[2] = reshape(%p))");
}

TEST(Lower, FormatsBecomeViewsAndAutoPadBecomesPadding) {
  expect_rewrite(lower, R"(
    %x: f32[1,2,6], %w: const f32[4,2,3]
    %y: f32[1,4,3] = Convolution(%x, %w) {strides=[2], dilations=[1], pads_begin=[0], pads_end=[0], auto_pad="SAME_LOWER", data_format="NCX", weights_format="OIX"})",
                 R"(
    %image: f32[1,6,2] = permute(%x) {order=[0,2,1]}
    %weights: f32[3,2,4] = permute(%w) {order=[2,1,0]}
    %c: f32[1,3,4] = convolution(%image, %weights) {strides=[2], dilations=[1], pads_begin=[1], pads_end=[0]}
    %y: f32[1,4,3] = permute(%c) {order=[0,2,1]})");
}

TEST(Lower, ReorderIsNoOp) {
  expect_rewrite(lower, R"(
    %x: f32[2,3]
    %y: f32[2,3] = Reorder(%x))",
                 "return %x");
}

TEST(Lower, LeavesInternalOps) {
  expect_unchanged(lower, R"(
    %x: f32[4]
    %y: f32[4] = eltwise(%x) {steps=[relu]})");
}

}  // namespace
}  // namespace tenon::passes
