#include "kernels/simd/lines/taps.hpp"

#include <map>

#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {
namespace {

AxisTaps transposed(const AxisTaps& taps, int64_t sources) {
  AxisTaps result(sources);
  for (int64_t place = 0; place < std::ssize(taps); ++place)
    for (const Tap& tap : taps[place]) result[tap.source].push_back({place, tap.weight});
  return result;
}

AxisTaps window_taps(const WindowAxis& axis, bool average, bool count_padding) {
  AxisTaps result(axis.output);
  for (int64_t place = 0; place < axis.output; ++place) {
    const WindowAxis::Taps taps = axis.taps_at(place);
    const int64_t counted = count_padding ? axis.padded_taps_at(place) : taps.count();
    for (int64_t i = 0; i < taps.count(); ++i)
      result[place].push_back(
          {taps.position + (i * axis.dilation), average ? 1 / static_cast<float>(counted) : 1});
  }
  return result;
}

// Positions are exact fractions, so that ties do not depend on rounding.
AxisTaps resampling_taps(const ir::Resample& op, int64_t from, int64_t to) {
  const int64_t unit = 2 * (op.align_corners ? std::max<int64_t>(to - 1, 1) : to);
  AxisTaps result(to);
  for (int64_t place = 0; place < to; ++place) {
    const int64_t exact =
        op.align_corners ? 2 * place * (from - 1) : (((2 * place) + 1) * from) - to;
    const int64_t position = std::clamp<int64_t>(exact, 0, (from - 1) * unit);
    const auto share = [&](int64_t part) {
      return static_cast<float>(part) / static_cast<float>(unit);
    };
    if (const int64_t past = position % unit; op.linear && past != 0)
      result[place] = {{position / unit, share(unit - past)}, {(position / unit) + 1, share(past)}};
    else
      result[place] = {{(position + (unit / 2)) / unit, 1}};
  }
  return result;
}

AxisTaps taps_along(const Problem& problem, size_t axis) {
  const Layout& input = problem.inputs[0];
  const Layout& output = problem.outputs[0];
  if (const auto* op = std::get_if<ir::Pool>(&problem.op))
    return window_taps(window_axes(op->window, op->kernel, input, output)[axis], op->average,
                       op->count_padding);
  if (const auto* op = std::get_if<ir::Unpool>(&problem.op))
    return window_taps(window_axes(op->window, op->kernel, input, problem.inputs[1])[axis], false,
                       false);
  const int64_t from = with_rank(slice(input.shape, 1, -1), 3)[axis];
  const int64_t to = with_rank(slice(output.shape, 1, -1), 3)[axis];
  if (const auto* op = std::get_if<ir::Spread>(&problem.op))
    return transposed(window_taps(window_axes(op->window, op->kernel, output, input)[axis], true,
                                  op->count_padding),
                      to);
  const auto& op = problem.as<ir::Resample>();
  return op.transposed ? transposed(resampling_taps(op, to, from), to)
                       : resampling_taps(op, from, to);
}

}  // namespace

ImageTaps taps_of(const Problem& problem) {
  return {taps_along(problem, 0), taps_along(problem, 1), taps_along(problem, 2)};
}

Shuffles::Shuffles(const AxisTaps& taps, int64_t channels, int64_t lanes)
    : length(std::ssize(taps) * channels) {
  std::map<Pattern, std::int32_t> known;
  for (int64_t first = 0; first < length; first += lanes) {
    std::array<size_t, widest> taken{};
    const auto next_tap = [&](int64_t lane) -> std::optional<Tap> {
      const int64_t element = first + lane;
      if (element >= length || taken[lane] == taps[element / channels].size()) return std::nullopt;
      const Tap& tap = taps[element / channels][taken[lane]];
      return Tap{(tap.source * channels) + (element % channels), tap.weight};
    };
    // Each step serves the next tap of all the lanes that two vectors can reach.
    while (true) {
      std::optional<int64_t> start;
      for (int64_t lane = 0; lane < lanes; ++lane)
        if (const auto tap = next_tap(lane))
          start = std::min(start.value_or(tap->source), tap->source);
      if (!start) break;
      Pattern pattern{};
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const auto tap = next_tap(lane);
        if (!tap || tap->source >= *start + (2 * lanes)) continue;
        pattern.lanes[lane] = static_cast<std::int32_t>(tap->source - *start);
        pattern.weights[lane] = tap->weight;
        ++taken[lane];
      }
      const auto [entry, is_new] = known.try_emplace(pattern, patterns.size());
      if (is_new) patterns.push_back(pattern);
      steps.push_back({static_cast<std::int32_t>(*start), entry->second});
    }
    ends.push_back(steps.size());
  }
}

}  // namespace tenon::kernels::simd
