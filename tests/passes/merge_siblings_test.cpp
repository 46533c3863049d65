#include "interface/text.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

// Two matmuls, whose results are joined along the last axis.
std::string siblings(std::string_view second) {
  return cat(R"(
    %x: f32[2,3], %other: f32[2,3], %variable: f32[3,5]
    %v: const f32[3,4], %w: const f32[3,5], %a: const f32[4], %b: const f32[5]
    %q: f32[2,4] = matmul(%x, %v, %a) {post=[add(_, $2)]}
    %k: f32[2,5] = )",
             second, R"(
    %y: f32[2,9] = concat(%q, %k) {axis=1})");
}

TEST(MergeSiblings, JoinsWeightsAndBiases) {
  expect_rewrite(merge_siblings, siblings("matmul(%x, %w, %b) {post=[add(_, $2)]}"), R"(
    %weights: f32[3,9] = concat(%v, %w) {axis=1}
    %bias: f32[9] = concat(%a, %b)
    %whole: f32[2,9] = matmul(%x, %weights, %bias) {post=[add(_, $2)]}
    %q: f32[2,4] = slice(%whole) {axis=1}
    %k: f32[2,5] = slice(%whole) {axis=1, start=4}
    %y: f32[2,9] = concat(%q, %k) {axis=1})");
}

TEST(MergeSiblings, NeedsTheSameInput) {
  expect_unchanged(merge_siblings, siblings("matmul(%other, %w, %b) {post=[add(_, $2)]}"));
}

TEST(MergeSiblings, NeedsTheSameEpilogue) {
  expect_unchanged(merge_siblings, siblings("matmul(%x, %w, %b) {post=[mul(_, $2)]}"));
}

TEST(MergeSiblings, NeedsConstantWeights) {
  expect_unchanged(merge_siblings, siblings("matmul(%x, %variable, %b) {post=[add(_, $2)]}"));
}

TEST(MergeSiblings, LeavesOutputsWhichWouldNeedACopy) {
  expect_unchanged(merge_siblings,
                   siblings("matmul(%x, %w, %b) {post=[add(_, $2)]}") + "\nreturn %q, %k");
}

}  // namespace
}  // namespace tenon::passes
