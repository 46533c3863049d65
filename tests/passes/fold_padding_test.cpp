#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(FoldPadding, AddsUpPadsThroughAPermute) {
  expect_rewrite(fold_padding, R"(
    %x: f32[1,2,5], %w: f32[3,2,4]
    %p: f32[1,2,6] = pad(%x) {begin=[0,0,1], end=[0,0,0]}
    %q: f32[1,2,8] = pad(%p) {begin=[0,0,0], end=[0,0,2]}
    %image: f32[1,8,2] = permute(%q) {order=[0,2,1]}
    %y: f32[1,7,4] = convolution(%image, %w) {strides=[1], dilations=[1], pads_begin=[1], pads_end=[0], post=[relu]})",
                 R"(
    %image: f32[1,5,2] = permute(%x) {order=[0,2,1]}
    %y: f32[1,7,4] = convolution(%image, %w) {strides=[1], dilations=[1], pads_begin=[2], pads_end=[2], post=[relu]})");
}

TEST(FoldPadding, LeavesCodesThatAreNotTheZeroPoint) {
  expect_unchanged(fold_padding, R"(
    %x: u8[1,5,2], %w: s8[3,2,4]
    %p: u8[1,6,2] = pad(%x) {begin=[0,1,0], end=[0,0,0]}
    %y: f32[1,4,4] = convolution(%p, %w) {strides=[1], dilations=[1], pads_begin=[0], pads_end=[0], zero_point=3})");
}

}  // namespace
}  // namespace tenon::passes
