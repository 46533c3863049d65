#include <format>

#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

std::string attention(std::string_view own, std::string_view apart) {
  return std::format(R"(
      %q: f32[2,6,3,4], %k: f32[{0},5,4], %v: f32[{0},5,4], %m: f32[2,1,3,5], %one: f32[], %zero: f32[]
      %k2: f32[{1},5,4] = eltwise(%k) {{steps=[copy]}}
      %v2: f32[{1},5,4] = eltwise(%v) {{steps=[copy]}}
      %k3: f32[2,6,5,4] = reshape(%k2)
      %v3: f32[2,6,5,4] = reshape(%v2)
      %k4: f32[2,6,4,5] = permute(%k3) {{order=[0,1,3,2]}}
      %y: f32[2,6,3,4] = attention(%q, %k4, %one, %zero, %v3, %one, %zero, %m) {{scores=[add(_, $7)]}})",
                     own, apart);
}

TEST(ShareHeads, BroadcastsHeadsInsteadOfRepeatingThem) {
  expect_rewrite(passes::share_heads, attention("2,2,1", "2,2,3"), R"(
      %q2: f32[2,2,3,3,4] = reshape(%q)
      %k2: f32[2,2,1,4,5] = permute(%k) {order=[0,1,2,4,3]}
      %m2: f32[2,1,1,3,5] = reshape(%m)
      %a: f32[2,2,3,3,4] = attention(%q2, %k2, %one, %zero, %v, %one, %zero, %m2) {scores=[add(_, $7)]}
      %y: f32[2,6,3,4] = reshape(%a))");
}

TEST(ShareHeads, LeavesHeadsThatAreRepeatedInTurn) {
  expect_unchanged(passes::share_heads, attention("2,1,2", "2,3,2"));
}

}  // namespace
}  // namespace tenon::test
