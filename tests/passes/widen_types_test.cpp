#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(WidenTypes, ConvertsEachOperandOnceWhereTheCpuLacksBf16) {
  expect_rewrite(widen_types, R"(
    %x: bf16[2,3], %v: const bf16[3,4], %w: const bf16[3,5], %b: const bf16[4]
    %y: bf16[2,4] = matmul(%x, %v, %b) {post=[add(_, $2)]}
    %z: bf16[2,5] = matmul(%x, %w))",
                 R"(
    %wide_x: f32[2,3] = eltwise(%x) {steps=[copy]}
    %wide_v: f32[3,4] = eltwise(%v) {steps=[copy]}
    %wide_w: f32[3,5] = eltwise(%w) {steps=[copy]}
    %y: bf16[2,4] = matmul(%wide_x, %wide_v, %b) {post=[add(_, $2)]}
    %z: bf16[2,5] = matmul(%wide_x, %wide_w))",
                 {.max_isa = Isa::avx2});
}

TEST(WidenTypes, ConvertsTheNarrowerOfMixedOperands) {
  expect_rewrite(widen_types, R"(
    %x: f32[2,3], %w: bf16[3,4]
    %y: f32[2,4] = matmul(%x, %w))",
                 R"(
    %wide: f32[3,4] = eltwise(%w) {steps=[copy]}
    %y: f32[2,4] = matmul(%x, %wide))");
}

TEST(WidenTypes, KeepsBf16WhereTheCpuMultipliesIt) {
  const auto with_bf16 =
      +[](Compilation& compilation) { compilation.target.isa = Isa::avx512_bf16; };
  expect_unchanged({with_bf16, widen_types}, R"(
    %x: bf16[2,3], %w: bf16[3,4]
    %y: bf16[2,4] = matmul(%x, %w))");
}

TEST(WidenTypes, LeavesF32AndPointwiseWork) {
  expect_unchanged(widen_types, R"(
    %x: f32[3,3], %h: bf16[4]
    %y: f32[3,3] = matmul(%x, %x)
    %z: bf16[4] = eltwise(%h) {steps=[relu]})",
                   {.max_isa = Isa::avx2});
}

}  // namespace
}  // namespace tenon::passes
