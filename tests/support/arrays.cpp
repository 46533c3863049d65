#include "tests/support/arrays.hpp"

#include <cmath>
#include <random>

namespace tenon::test {

reference::Array tiled(const Dims& shape, const Numbers& numbers) {
  reference::Array array(shape);
  for (size_t i = 0; i < array.data.size(); ++i) array.data[i] = numbers[i % numbers.size()];
  return array;
}

reference::Array uniform(const Dims& shape, double low, double high, unsigned seed) {
  std::mt19937 random(seed);
  reference::Array array(shape);
  for (double& value : array.data)
    value = low + (high - low) * static_cast<double>(random()) * 0x1p-32;
  return array;
}

testing::AssertionResult is_close(const reference::Array& expected, const reference::Array& actual,
                                  double tolerance) {
  const double error = relative_error(expected, actual);
  if (error <= tolerance) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "relative error " << error << ", allowed " << tolerance << "; "
         << each_is_close(expected.data, actual.data, tolerance / 100).message();
}

testing::AssertionResult each_is_close(const Numbers& expected, const Numbers& actual,
                                       double tolerance) {
  if (expected.size() != actual.size())
    return testing::AssertionFailure()
           << "expected " << expected.size() << " elements, found " << actual.size();
  for (size_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected[i];
    const double found = actual[i];
    const bool close = std::isfinite(wanted)
                           ? std::abs(found - wanted) <= tolerance * std::max(1.0, std::abs(wanted))
                           : found == wanted || (std::isnan(found) && std::isnan(wanted));
    if (!close)
      return testing::AssertionFailure()
             << "expected element " << i << " to be " << wanted << ", found " << found;
  }
  return testing::AssertionSuccess();
}

}  // namespace tenon::test
