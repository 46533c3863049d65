#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(RemoveDuplicates, MergesEqualChains) {
  expect_rewrite(remove_duplicates, R"(
    %x: f32[4]
    %a: f32[4] = eltwise(%x) {steps=[exp]}
    %b: f32[4] = eltwise(%x) {steps=[exp]}
    %c: f32[4] = eltwise(%a) {steps=[tanh]}
    %d: f32[4] = eltwise(%b) {steps=[tanh]})",
                 R"(
    %a: f32[4] = eltwise(%x) {steps=[exp]}
    %c: f32[4] = eltwise(%a) {steps=[tanh]}
    return %c, %c)");
}

TEST(RemoveDuplicates, KeepsOpsThatDifferInOperandOrderTypeOrLastBit) {
  expect_unchanged(remove_duplicates, R"(
    %x: f32[4], %y: f32[4]
    %a: f32[4] = eltwise(%x, %y) {steps=[sub(_, $1)]}
    %swapped: f32[4] = eltwise(%y, %x) {steps=[sub(_, $1)]}
    %narrow: bf16[4] = eltwise(%x, %y) {steps=[sub(_, $1)]}
    %b: f32[4] = eltwise(%x) {steps=[mul(_, 1)]}
    %next_float: f32[4] = eltwise(%x) {steps=[mul(_, 1.0000001)]})");
}

}  // namespace
}  // namespace tenon::passes
