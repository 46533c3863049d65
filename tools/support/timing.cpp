#include "tools/support/timing.hpp"

#include <algorithm>
#include <chrono>

#include "tools/support/progress.hpp"

namespace tenon::tools {
namespace {

double milliseconds_for(const std::function<void()>& work, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

std::vector<double> time_interleaved(const std::vector<std::function<void()>>& sides,
                                     double seconds_each) {
  constexpr int turns = 8;
  // Reading the clock must be a small part of a sample.
  constexpr double shortest_sample = 0.05;
  std::vector<std::vector<double>> samples(sides.size());
  Progress progress("timing", turns);
  for (int turn = 0; turn < turns; ++turn) {
    for (size_t side = 0; side < sides.size(); ++side) {
      int calls = 1;
      while (milliseconds_for(sides[side], calls) < shortest_sample) calls *= 2;
      for (double left = 1000 * seconds_each / turns; left > 0;) {
        const double spent = milliseconds_for(sides[side], calls);
        samples[side].push_back(spent / calls);
        left -= spent;
      }
    }
    progress.advance();
  }
  std::vector<double> medians;
  for (const std::vector<double>& times : samples) medians.push_back(median(times));
  return medians;
}

}  // namespace tenon::tools
