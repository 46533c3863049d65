// Kernels that work through images line by line, with channels either first or last.

#include <functional>
#include <limits>
#include <utility>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/exact_pool.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/lines/loops.hpp"
#include "kernels/simd/runner.hpp"

namespace tenon::kernels::simd {
namespace {

Dims planar_order(const Layout& image) { return moving_axis(image.rank(), image.rank() - 1, 1); }

bool all_input_images(const Problem& problem, const auto& predicate) {
  return std::ranges::all_of(std::span(problem.inputs).first(ir::operand_count(problem.op)),
                             predicate);
}

bool is_planar(const Problem& problem) {
  const auto has_planes = [](const Layout& image) {
    return same_strides(image.shape, image.strides,
                        strides_in_order(image.shape, planar_order(image)));
  };
  return has_planes(problem.outputs[0]) && all_input_images(problem, has_planes);
}

// A dense image as planes of lines. With channels last, a plane is a whole image of the batch.
struct Lines {
  Lines(const Layout& image, bool planar, Isa isa)
      : channels(planar ? 1 : image.shape.back()),
        length(image.shape.end()[-2] * channels),
        height(image.rank() > 3 ? image.shape.end()[-3] : 1),
        per_plane(element_count(slice(image.shape, 1, -2))),
        count(image.elements() / length),
        load(image.type == DataType::f32 ? nullptr : load_function(isa, image.type)) {}

  // The line as f32, in `buffer` if it had to be converted.
  const float* read(void* image, int64_t line, float* buffer) const {
    if (load == nullptr) return static_cast<const float*>(image) + (line * length);
    load({buffer, length}, {image, line * length, length, 1}, {1, length});
    return buffer;
  }

  int64_t channels;
  int64_t length;
  int64_t height;
  int64_t per_plane;
  int64_t count;
  TileTransfer load;
};

Nest nest_of(const Problem& problem) {
  if (!is_planar(problem)) return epilogue_nest(problem);
  Nest nest(*ir::epilogue_of(problem.op), problem.outputs[0].shape, problem.inputs,
            problem.outputs);
  nest.reorder(planar_order(problem.outputs[0]));
  nest.keep_columns();
  return nest;
}

// Makes the output in bands of lines, each of which then goes through the epilogue.
class LineKernel : public Kernel {
 public:
  void run(const Arguments& arguments) const final {
    parallel_for(parallel_ ? arguments.threads : 1, ceil_div(output_.count, band_),
                 [&](int64_t task, int thread) {
                   std::byte* workspace = arguments.scratchpad + (thread * thread_bytes_);
                   auto* buffers =
                       reinterpret_cast<float*>(workspace + aligned(epilogue_.workspace_bytes()));
                   const int64_t first = task * band_;
                   const int64_t lines = std::min(band_, output_.count - first);
                   float* band = direct_ ? arguments.output<float>() + (first * output_.length)
                                         : buffers + (buffer_count * buffer_floats_);
                   make_band(arguments, first, lines, band, buffers);
                   const int64_t columns = epilogue_.nest().columns();
                   const int64_t rows = output_.length / columns;
                   for (int64_t column = 0; column < columns && !direct_; column += tile_.columns)
                     epilogue_.run(arguments, first * rows, column,
                                   {lines * rows, std::min(tile_.columns, columns - column)},
                                   workspace, band + column);
                 });
  }

 protected:
  static constexpr int64_t buffer_count = 4;

  LineKernel(const Problem& problem, const Nest& nest, int64_t least_band)
      : loops_(line_loops(problem.target.isa)),
        input_(problem.inputs[0], is_planar(problem), problem.target.isa),
        output_(problem.outputs[0], is_planar(problem), problem.target.isa),
        taps_(taps_of(problem)),
        shuffles_(taps_[2], input_.channels, loops_.lanes),
        buffer_floats_(round_up(std::max(input_.length, shuffles_.length), widest) + line_slack),
        band_(std::min(std::max(least_band, 2048 / output_.length),
                       ceil_div(output_.count, problem.target.threads))),
        direct_(ir::epilogue_of(problem.op)->empty() && problem.outputs[0].type == DataType::f32 &&
                (is_planar(problem) || problem.outputs[0].is_dense())),
        tile_(tile_for(nest.columns())),
        epilogue_(*ir::epilogue_of(problem.op), nest, tile_, problem.target.isa, nest.columns()),
        thread_bytes_(aligned(epilogue_.workspace_bytes()) +
                      aligned(sizeof(float) * ((buffer_count * buffer_floats_) +
                                               (direct_ ? 0 : (band_ * output_.length) + widest)))),
        parallel_(worth_threads(static_cast<double>(
            problem.inputs[0].elements() + (output_.count * (output_.length + line_cost))))) {
    traits_.implementation =
        cat(is_planar(problem) ? "simd:planes:" : "simd:lines:", problem.target.isa);
    reserve_scratch(thread_bytes_ * problem.target.threads);
  }

  virtual void make_band(const Arguments& arguments, int64_t first, int64_t lines, float* band,
                         float* buffers) const = 0;

  // Calls `visit(line of the input's plane, weight)` for the taps at one depth and height.
  void for_each_line(int64_t depth, int64_t height, const auto& visit) const {
    for (const Tap& z : taps_[0][depth])
      for (const Tap& y : taps_[1][height])
        visit((z.source * input_.height) + y.source, z.weight * y.weight);
  }

  LineLoops loops_;
  Lines input_;
  Lines output_;
  ImageTaps taps_;
  Shuffles shuffles_;
  int64_t buffer_floats_;

 private:
  // Starting a line takes about as long as this many elements do.
  static constexpr int64_t line_cost = 128;

  static Extent tile_for(int64_t columns) {
    const int64_t width = std::min<int64_t>(round_up(columns, widest), 1024);
    return {2048 / width, width};
  }

  int64_t band_;
  bool direct_;
  Extent tile_;
  Runner epilogue_;
  size_t thread_bytes_;
  bool parallel_;
};

// Blends the lines that an output line draws on into one, and then blends along that.
class SeparableKernel final : public LineKernel {
 public:
  SeparableKernel(const Problem& problem, const Nest& nest)
      : LineKernel(problem, nest, 1),
        largest_(holds_alternative<ir::Pool>(problem.op) && !problem.as<ir::Pool>().average) {}

 private:
  void make_band(const Arguments& arguments, int64_t first, int64_t lines, float* band,
                 float* buffers) const override {
    const LineLoops::Blend& blend = largest_ ? loops_.largest : loops_.sum;
    int64_t plane = first / output_.per_plane;
    int64_t depth = first % output_.per_plane / output_.height;
    int64_t height = first % output_.height;
    for (; lines > 0; --lines, band += output_.length) {
      bool empty = true;
      for_each_line(depth, height, [&](int64_t line, float weight) {
        const float* from = input_.read(arguments.inputs[0], (plane * input_.per_plane) + line,
                                        buffers + buffer_floats_);
        blend.down(buffers, from, weight, input_.length, std::exchange(empty, false));
      });
      if (empty)
        std::fill_n(band, output_.length, largest_ ? -std::numeric_limits<float>::infinity() : 0);
      else
        blend.across(shuffles_, buffers, band);
      if (++height == output_.height) height = 0;
      if (height == 0 && ++depth == std::ssize(taps_[0])) depth = 0;
      if (height == 0 && depth == 0) ++plane;
    }
  }

  bool largest_;
};

// A band finds the winners of all the windows that reach it, so no two threads add to one element.
class UnpoolKernel final : public LineKernel {
 public:
  UnpoolKernel(const Problem& problem, const Nest& nest)
      : LineKernel(problem, nest, 32),
        gradient_(problem.inputs[1], is_planar(problem), problem.target.isa),
        reach_(gradient_.per_plane, {input_.per_plane, 0}) {
    for (int64_t windows = 0; windows < gradient_.per_plane; ++windows)
      for_each_line(windows / gradient_.height, windows % gradient_.height,
                    [&](int64_t line, float /*weight*/) {
                      reach_[windows] = {std::min(reach_[windows].begin, line), line + 1};
                    });
  }

 private:
  struct Range {
    int64_t begin;
    int64_t end;
  };

  void make_band(const Arguments& arguments, int64_t first, int64_t lines, float* band,
                 float* buffers) const override {
    std::fill_n(band, lines * output_.length, 0);
    float* line_copy = buffers;
    float* best = buffers + buffer_floats_;
    auto* winners = reinterpret_cast<std::int32_t*>(best + buffer_floats_);
    float* converted = best + (2 * buffer_floats_);
    for (int64_t plane = first / input_.per_plane; plane * input_.per_plane < first + lines;
         ++plane) {
      const int64_t begin = first - (plane * input_.per_plane);
      for (int64_t windows = 0; windows < gradient_.per_plane; ++windows) {
        if (reach_[windows].end <= begin || reach_[windows].begin >= begin + lines) continue;
        std::fill_n(winners, gradient_.length, -1);
        for_each_line(
            windows / gradient_.height, windows % gradient_.height,
            [&](int64_t line, float /*weight*/) {
              std::copy_n(
                  input_.read(arguments.inputs[0], (plane * input_.per_plane) + line, converted),
                  input_.length, line_copy);
              loops_.compete(shuffles_, line_copy, static_cast<std::int32_t>(line * input_.length),
                             best, winners);
            });
        const float* shares =
            gradient_.read(arguments.inputs[1], (plane * gradient_.per_plane) + windows, converted);
        const int64_t start = begin * input_.length;
        const Range owned{std::max<int64_t>(start, 0), start + (lines * input_.length)};
        for (int64_t i = 0; i < gradient_.length; ++i)
          if (winners[i] >= owned.begin && winners[i] < owned.end)
            band[winners[i] - start] += shares[i];
      }
    }
  }

  Lines gradient_;
  std::vector<Range> reach_;  // The lines of a plane that each line of windows covers.
};

template <class K>
Offer create(const Problem& problem) {
  const Layout& input = problem.inputs[0];
  if (input.rank() > 5) return refuse("it has more than three spatial axes");
  if (!is_planar(problem) && !all_input_images(problem, std::mem_fn(&Layout::is_dense)))
    return refuse("its images are not all dense, with channels first or with channels last");
  if (load_function(problem.target.isa, input.type) == nullptr)
    return refuse(cat("it cannot read ", input.type));
  if (!std::in_range<std::int32_t>(input.elements() / input.shape[0]))
    return refuse("an image has more than 2^31 elements");
  const Nest nest = nest_of(problem);
  if (std::string why = Runner::refusal(nest); !why.empty()) return refuse(std::move(why));
  return offer<K>(problem, nest);
}

}  // namespace

Offer separable(const Problem& problem) {
  const auto* pool = std::get_if<ir::Pool>(&problem.op);
  if (pool != nullptr && pools_exactly(*pool, problem.inputs[0].type))
    return refuse("it would not round integers exactly");
  return create<SeparableKernel>(problem);
}

Offer unpool(const Problem& problem) { return create<UnpoolKernel>(problem); }

}  // namespace tenon::kernels::simd
