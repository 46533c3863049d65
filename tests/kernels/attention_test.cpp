#include <gtest/gtest.h>

#include <limits>
#include <ranges>

#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Heads {
  std::string_view type = "f32";
  int group = 1;
  int queries = 1;
  int keys = 1;
  int depth = 1;
  int width = depth;
};

// The inputs of `extras` are $7 and on.
std::string attention(const Heads& h, std::string_view fields,
                      const std::vector<std::string>& extras = {}) {
  std::string text =
      cat("%q: ", h.type, Dims{2, h.group, h.queries, h.depth}, "\n%k: ", h.type,
          Dims{2, 1, h.depth, h.keys}, "@", Dims{h.depth, 0, 1, int64_t{2} * h.depth},
          "\n%ks: f32[]\n%kz: f32[]\n%v: ", h.type, Dims{2, 1, h.keys, h.width},
          "\n%vs: f32[]\n%vz: f32[]\n");
  std::string operands = "%q, %k, %ks, %kz, %v, %vs, %vz";
  for (size_t i = 0; i < extras.size(); ++i) {
    text += cat("%e", i, ": ", extras[i], "\n");
    operands += cat(", %e", i);
  }
  const Dims transposed{h.width, int64_t{2} * h.width, int64_t{2} * h.group * h.width, 1};
  return cat(text, "%y: ", h.type, Dims{2, h.group, h.queries, h.width}, "@", transposed,
             " = attention(", operands, ") {", fields, "}");
}

void expect_matches(const Heads& heads, std::string_view fields,
                    const std::vector<std::string>& extras = {},
                    std::map<size_t, Numbers> inputs = {}) {
  inputs.insert({{2, {1}}, {3, {0}}, {5, {1}}, {6, {0}}});
  expect_kernel_matches("simd_attention", attention(heads, fields, extras), {.inputs = inputs});
}

TEST(Attention, ScalesAndAddsAMaskAtRaggedSizes) {
  for (const std::string_view type : {"f32", "bf16", "f16"}) {
    for (const Heads& heads :
         {Heads{type}, Heads{type, 1, 7, 7, 5, 3}, Heads{type, 3, 50, 301, 33, 80},
          Heads{type, 4, 1, 1100, 64}, Heads{type, 2, 61, 77, 80}, Heads{type, 2, 61, 7, 80}})
      expect_matches(
          heads, "scores=[div(_, $7), add(_, $8)]",
          {"f32[1]", cat("f32", Dims{heads.queries, heads.keys}, "@", Dims{heads.keys + 1, 1})},
          {{7, {3}}});
  }
}

TEST(Attention, ReadsKeysAndValuesOfAnyLayoutForFewQueriesAndForMany) {
  constexpr int64_t keys = 277;
  constexpr int64_t depth = 75;
  // Contiguous either way, with gaps and without, and not contiguous at all.
  const auto layouts = [](int64_t rows, int64_t columns) {
    std::vector<std::string> all;
    for (const auto& [down, across] : std::vector<std::pair<int64_t, int64_t>>{
             {columns, 1}, {1, rows}, {columns + 3, 1}, {1, rows + 3}, {2 * columns, 2}})
      all.push_back(cat(Dims{rows, columns}, "@", Dims{down, across}));
    return all;
  };
  for (const std::string_view type : {"f32", "bf16", "f16"})
    for (const int64_t queries : {1, 2, 3, 4, 7, 50})
      for (const auto& [k, v] : std::views::zip(layouts(depth, keys), layouts(keys, depth)))
        expect_kernel_matches(
            "simd_attention",
            cat("%q: f32", Dims{queries, depth}, "\n%k: ", type, k, "\n%v: ", type, v,
                "\n%one: f32[]\n%zero: f32[]\n%y: f32", Dims{queries, depth},
                " = attention(%q, %k, %one, %zero, %v, %one, %zero) {scores=[mul(_, 0.2)]}"),
            {.inputs = {{2, {1}}, {3, {0}}, {5, {1}}, {6, {0}}}});
}

TEST(Attention, SkipsKeysOnlyBehindAFillOfMinusInfinity) {
  for (const std::string_view type : {"f32", "bf16"}) {
    for (const double fill : {-infinity, 0.5}) {
      expect_matches({type, 2, 290, 290, 8},
                     "scores=[mul(_, 0.5), greater_equal(@-2, @-1), select(_, #0, $7)]", {"f32[1]"},
                     {{7, {fill}}});
      expect_matches({type, 1, 3, 600, 8},
                     "scores=[tanh, mul(_, 3), greater_equal($7, @-1), select(_, #1, $8)]",
                     {"s32[3,1]", "f32[]"}, {{7, {0, 256, 700}}, {8, {fill}}});
      expect_matches({type, 1, 30, 600, 8},
                     "scores=[greater_equal($7, @-1), select(_, ^, $8)], zero_if_masked=true",
                     {"s32[30,1]", "f32[]"}, {{7, {-1}}, {8, {fill}}});
    }
  }
}

TEST(Attention, RunsAnyOtherProgramOnItsScores) {
  expect_matches({"f32", 2, 30, 270, 16}, "scores=[select($7, ^, -9), add(_, $8)]",
                 {"boolean[30,270]@[1,30]", "bf16[2,1,1,270]"});
}

TEST(Attention, KeepsWhollyMaskedRowsApart) {
  for (const std::string_view mode : {"false", "true"}) {
    for (const double mask : {-infinity, double{std::numeric_limits<float>::lowest()}}) {
      Numbers rows(600, mask);
      rows.resize(1200, 0);
      expect_matches({"f32", 1, 2, 600, 16}, cat("scores=[add(_, $7)], zero_if_masked=", mode),
                     {"f32[2,600]"}, {{7, rows}});
    }
  }
}

TEST(Attention, ReadsCompressedKeysAndValues) {
  expect_kernel_matches("simd_attention", R"(
      %q: f32[3,5,32]
      %k: s4[3,32,270]@[8640,1,32]
      %ks: f16[3,2,270]
      %kz: s4[3,2,270]
      %v: u8[3,270,80]
      %vs: f32[3,270,2]
      %vz: f32[]
      %y: f32[3,5,80] = attention(%q, %k, %ks, %kz, %v, %vs, %vz) {scores=[mul(_, 0.1)]})");
}

}  // namespace
}  // namespace tenon::test
