#include "kernels/simd/winograd/plan.hpp"

#include <algorithm>

#include "kernels/processor.hpp"

namespace tenon::kernels::simd {
namespace {

// One core's pace. A network's weights come from memory, and on later passes from the L3 cache.
constexpr double vectors_multiplied_per_cycle = 2;
constexpr double cycles_to_transform_a_vector = 5;
constexpr double cold_floats_per_cycle = 2;
constexpr double warm_floats_per_cycle = 5;
constexpr double floats_in_l3 = 4e6;

double cycles_for(double multiplied_vectors, double weights, int64_t passes) {
  const double later_pace = weights > floats_in_l3 ? cold_floats_per_cycle : warm_floats_per_cycle;
  const double fetching =
      (weights / cold_floats_per_cycle) + (static_cast<double>(passes - 1) * weights / later_pace);
  const double multiplying = multiplied_vectors / vectors_multiplied_per_cycle;
  // Prefetching overlaps the two, though never wholly.
  return std::max(fetching, multiplying) + (std::min(fetching, multiplying) / 4);
}

int64_t block_tiles_for(const WinogradWeights& weights, int64_t own_tiles) {
  const int64_t tile_bytes =
      weights.planes() * (round_up(weights.channels, widest) + weights.width) * word_bytes;
  // Even where they overflow L2, so many are needed to pay for fetching the weights.
  const int64_t most =
      std::max(l2_cache_bytes() * 5 / 8 / tile_bytes / gemm_rows, int64_t{4}) * gemm_rows;
  return own_tiles <= most + (most / 4)
             ? own_tiles
             : round_up(ceil_div(own_tiles, ceil_div(own_tiles, most)), gemm_rows);
}

}  // namespace

std::optional<WinogradPlan> plan_winograd(const Problem& problem, const Gemm& gemm) {
  const Dims& output = problem.outputs[0].shape;
  const int64_t channels = problem.inputs[0].shape.back();
  const int threads = problem.target.threads;
  const auto vectors = [&](int64_t floats) {
    return static_cast<double>(ceil_div(floats, gemm.lanes));
  };
  const auto taps = static_cast<double>(WinogradWeights::taps * channels);
  double least =
      0.9 *
      cycles_for(static_cast<double>(output[0] * output[1] * output[2]) * taps * vectors(output[3]),
                 taps * static_cast<double>(output[3]), 1) /
      threads;

  std::optional<WinogradPlan> best;
  for (const int64_t m : {2, 4}) {
    const WinogradWeights weights{m, channels, ceil_div(output[3], gemm.panel_width),
                                  gemm.panel_width};
    const int64_t down = ceil_div(output[1], m);
    const int64_t across = ceil_div(output[2], m);
    const int64_t tiles = output[0] * down * across;
    for (int64_t panel_parts = 1; panel_parts <= std::min<int64_t>(threads, weights.panels);
         ++panel_parts) {
      const int64_t tile_parts = std::min(threads / panel_parts, tiles);
      const int64_t own_tiles = ceil_div(tiles, tile_parts);
      const int64_t own_columns =
          std::min(ceil_div(weights.panels, panel_parts) * weights.width, output[3]);
      const int64_t block_tiles = block_tiles_for(weights, own_tiles);
      const auto rows = static_cast<double>(own_tiles * weights.planes());
      const double cycles =
          cycles_for(rows * static_cast<double>(channels) * vectors(own_columns),
                     static_cast<double>(weights.planes() * channels * own_columns),
                     ceil_div(own_tiles, block_tiles)) +
          (rows * (vectors(channels) + vectors(own_columns)) * cycles_to_transform_a_vector);
      if (cycles >= least) continue;
      least = cycles;
      best = {weights, down, across, tiles, tile_parts, panel_parts, block_tiles};
    }
  }
  return best;
}

}  // namespace tenon::kernels::simd
