#include "tools/support/check.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "tenon/builder.hpp"

namespace tenon::tools {
namespace {

using namespace types;

Comparison compare_as(DataType type, const std::vector<double>& expected,
                      const std::vector<double>& actual) {
  Builder b;
  const Id y = b.relu(b.input(type, {2})).id;
  return compare(b.finish(), {{y, {{2}, expected}}}, {{y, {{2}, actual}}}).at(0);
}

TEST(Check, MeasuresTheRelativeError) {
  EXPECT_TRUE(compare_as(f32, {3, 4}, {3, 4.0001}).matches());
  const Comparison wrong = compare_as(f32, {3, 4}, {3, 4.05});
  EXPECT_FALSE(wrong.matches());
  EXPECT_EQ(to_string(wrong), "output 2 DIFFERS: relative error 0.01, allowed 0.0001");
}

TEST(Check, AllowsMoreInSixteenBits) {
  EXPECT_TRUE(compare_as(bf16, {3, 4}, {3, 4.05}).matches());
  EXPECT_FALSE(compare_as(bf16, {3, 4}, {3, 4.25}).matches());
}

TEST(Check, WantsNanExactlyWhereItIsExpected) {
  EXPECT_TRUE(compare_as(f32, {NAN, 4}, {NAN, 4}).matches());
  EXPECT_FALSE(compare_as(f32, {3, 4}, {NAN, 4}).matches());
  EXPECT_FALSE(compare_as(f32, {NAN, 4}, {0, 4}).matches());
  EXPECT_FALSE(compare_as(f32, {INFINITY, 4}, {-INFINITY, 4}).matches());
}

TEST(Check, SaysWhenAMatchProvesLittle) {
  EXPECT_FALSE(compare_as(f32, {3, 4}, {3, 4}).degenerate);
  EXPECT_TRUE(compare_as(f32, {0, 0}, {0, 0}).degenerate);
  EXPECT_TRUE(compare_as(f32, {NAN, NAN}, {NAN, NAN}).degenerate);
}

}  // namespace
}  // namespace tenon::tools
