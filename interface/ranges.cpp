#include "tenon/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "interface/text.hpp"

namespace tenon {
namespace {

struct CodeRange {
  double least;
  double most;
};

CodeRange codes_of(DataType type) {
  using enum DataType;
  const double count = std::ldexp(1.0, bits_of(type));
  if (type == u8 || type == u4) return {0, count - 1};
  if (type != s8 && type != s4 && type != s16 && type != s32)
    fail(Status::invalid_argument, "expected codes of s4, u4, s8, u8, s16 or s32, found ", type);
  return {-count / 2, (count / 2) - 1};
}

// Quantize divides by it. A range of nothing but 0 fits any scale.
float usable(double scale) {
  return scale == 0 ? 1 : std::max(static_cast<float>(scale), std::numeric_limits<float>::min());
}

}  // namespace

Quantization quantization_for(RealRange range, DataType type, bool symmetric) {
  if (!std::isfinite(range.min) || !std::isfinite(range.max) || range.min > range.max)
    fail(Status::invalid_argument, "expected a finite range with its least value first, found ",
         range.min, " to ", range.max);
  const auto [least, most] = codes_of(type);
  const double below = -std::min<double>(range.min, 0);
  const double above = std::max<double>(range.max, 0);
  if (symmetric && least == 0 && below > 0)
    fail(Status::invalid_argument, type, " needs a zero point to hold ", range.min);
  if (symmetric || below + above == 0) return {usable(std::max(below, above) / most)};

  // The real 0 has to fall on a code, so one of its two neighbours takes it.
  const double steps = most - least;
  const auto scale_with = [&](double steps_below) {
    return std::max(below > 0 ? below / steps_below : 0,
                    above > 0 ? above / (steps - steps_below) : 0);
  };
  const double ideal = steps * (below / (below + above));
  const double lower = std::min(std::floor(ideal), steps - 1);
  const double best = std::ranges::min({lower, lower + 1}, {}, scale_with);
  return {usable(scale_with(best)), static_cast<std::int64_t>(least + best)};
}

RealRange accumulator_range(float source_scale, float weights_scale) {
  const auto [least, most] = codes_of(DataType::s32);
  const double scale = double{source_scale} * weights_scale;
  const auto [min, max] = std::minmax({least * scale, most * scale});
  if (!(std::max(-min, max) <= std::numeric_limits<float>::max()))
    fail(Status::invalid_argument, "scales ", source_scale, " and ", weights_scale,
         " give sums that f32 cannot hold");
  return {static_cast<float>(min), static_cast<float>(max)};
}

}  // namespace tenon
