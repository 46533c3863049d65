#pragma once

#include <limits>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/reference/array.hpp"

namespace tenon::test {

/// The elements of a tensor, in row-major order.
using Numbers = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The numbers, repeated until they fill the shape.
reference::Array tiled(const Dims& shape, const Numbers& numbers);
/// Seeded values, spread evenly between the bounds.
reference::Array uniform(const Dims& shape, double low, double high, unsigned seed);

/// Whether the relative L2 error is within the tolerance, and what is not finite is the same.
testing::AssertionResult is_close(const reference::Array& expected, const reference::Array& actual,
                                  double tolerance);
/// Whether each element is within the tolerance, taken relative to it where it is larger than 1.
testing::AssertionResult each_is_close(const Numbers& expected, const Numbers& actual,
                                       double tolerance = 1e-5);

}  // namespace tenon::test
