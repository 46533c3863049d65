#include "tenon/ranges.hpp"

#include <limits>

#include <gtest/gtest.h>

#include "tests/support/errors.hpp"

namespace tenon::test {
namespace {

using namespace types;

void expect_quantization(Quantization found, float scale, int64_t zero_point) {
  EXPECT_FLOAT_EQ(found.scale, scale);
  EXPECT_EQ(found.zero_point, zero_point);
}

TEST(Ranges, SymmetricScalesFitTheLargestMagnitude) {
  expect_quantization(quantization_for({0, 510}, u8), 2, 0);
  expect_quantization(quantization_for({-254, 10}, s8), 2, 0);
  expect_quantization(quantization_for({1, 32767}, s16), 1, 0);
  expect_quantization(quantization_for({0, 0}, s8), 1, 0);
}

TEST(Ranges, ZeroPointsLeaveBothEndsCovered) {
  expect_quantization(quantization_for({-10, 245}, u8, false), 1, 10);
  expect_quantization(quantization_for({-10, 245}, s8, false), 1, -118);
  expect_quantization(quantization_for({5, 255}, u8, false), 1, 0);
  expect_quantization(quantization_for({-255, -5}, u8, false), 1, 255);
  expect_quantization(quantization_for({-0.25, 254}, u8, false), 1, 1);
  expect_quantization(quantization_for({-2.5, 12.5}, u4, false), 12.5F / 12, 3);
}

TEST(Ranges, OfSumsFollowBothScales) {
  const RealRange range = accumulator_range(0.5, 0.25);
  EXPECT_FLOAT_EQ(range.min, -0x1p28F);
  EXPECT_FLOAT_EQ(range.max, 0x1p28F);
}

TEST(Ranges, NameWhatDoesNotFit) {
  constexpr Status invalid = Status::invalid_argument;
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(fails_with(invalid, "least value first", [] { quantization_for({2, 1}, s8); }));
  EXPECT_TRUE(fails_with(invalid, "finite", [] { quantization_for({0, nan}, s8); }));
  EXPECT_TRUE(fails_with(invalid, "needs a zero point", [] { quantization_for({-1, 1}, u8); }));
  EXPECT_TRUE(fails_with(invalid, "found f32", [] { quantization_for({-1, 1}, f32); }));
  EXPECT_TRUE(fails_with(invalid, "cannot hold", [] { accumulator_range(1e20F, 1e20F); }));
}

}  // namespace
}  // namespace tenon::test
