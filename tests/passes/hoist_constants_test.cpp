#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

TEST(HoistConstants, MarksWorkOnConstantsAlone) {
  expect_rewrite({assign_layouts, hoist_constants}, R"(
    %x: f32[2], %c: const f32[2]
    %l: f32[2] = literal() {values=[1,2]}
    %a: f32[2] = eltwise(%c, %l) {steps=[mul(_, $1)]}
    %b: f32[2] = eltwise(%x, %a) {steps=[add(_, $1)]}
    %y: f32[2] = eltwise(%b) {steps=[relu]})",
                 R"(
    %l: f32[2] = once literal() {values=[1,2]}
    %a: f32[2] = once eltwise(%c, %l) {steps=[mul(_, $1)]}
    %b: f32[2] = eltwise(%x, %a) {steps=[add(_, $1)]}
    %y: f32[2] = eltwise(%b) {steps=[relu]})");
}

TEST(HoistConstants, WritesAConstantOutputOnEachCall) {
  expect_unchanged({assign_layouts, hoist_constants}, R"(
    %x: f32[4], %c: const f32[4]
    %a: f32[4] = eltwise(%c) {steps=[exp]}
    %viewed: f32[2,2] = reshape(%a)
    %b: f32[4] = eltwise(%a) {steps=[tanh]}
    %y: f32[4] = eltwise(%x, %b) {steps=[add(_, $1)]})");
}

}  // namespace
}  // namespace tenon::passes
