#pragma once

#include <array>
#include <vector>

#include "kernels/problem.hpp"
#include "kernels/simd/tiles.hpp"

// Pooling and resampling treat each spatial axis alone, so a list for each axis describes them.
namespace tenon::kernels::simd {

struct Tap {
  int64_t source;
  float weight;  ///< Never 0.
};
/// For each place on an axis of the result, what it is made of.
using AxisTaps = std::vector<std::vector<Tap>>;
/// Depth, height and width. An image with fewer axes has the first ones at extent 1.
using ImageTaps = std::array<AxisTaps, 3>;

/// For a Pool, a Spread or a Resample; for an Unpool, those of the Pool that it undoes.
ImageTaps taps_of(const Problem& problem);

/// The taps along the width, for whole vectors of a line of results.
struct Shuffles {
  /// Which of two vectors' lanes each lane takes. It takes none if its weight is 0.
  struct Pattern {
    std::array<std::int32_t, widest> lanes;
    std::array<float, widest> weights;
    auto operator<=>(const Pattern&) const = default;
  };
  struct Step {
    std::int32_t start;  ///< Of the two vectors in the line that is read.
    std::int32_t pattern;
  };

  /// Each pixel of a line has `channels` elements.
  Shuffles(const AxisTaps& taps, int64_t channels, int64_t lanes);

  int64_t length;  ///< Of a line of results.
  std::vector<Pattern> patterns;
  std::vector<Step> steps;
  std::vector<size_t> ends;  ///< Of the steps of each vector.
};

}  // namespace tenon::kernels::simd
