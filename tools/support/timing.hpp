#pragma once

#include <functional>
#include <vector>

namespace tenon::tools {

/// Of at least one sample.
double median(std::vector<double> samples);

/// The median milliseconds of one call of each side. A machine's speed drifts, so the sides take
/// turns, each turn long enough for a side to have the caches to itself.
std::vector<double> time_interleaved(const std::vector<std::function<void()>>& sides,
                                     double seconds_each);

}  // namespace tenon::tools
