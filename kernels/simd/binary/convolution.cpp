// A convolution of bits, as a product of each pixel's window with each filter. Every tap starts a
// new word. Taps outside the image are read as zero bits, and put right from the sums of weights.

#include <bit>
#include <cstring>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/binary/loops.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/runner.hpp"
#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {
namespace {

using Word = std::uint32_t;
constexpr int64_t word_bits = 32;

// At most a word of bits, `stride` apart.
Word read_bits(const std::uint8_t* memory, int64_t first, int64_t stride, int64_t count) {
  std::uint64_t bits = 0;
  if (stride == 1) {
    for (int64_t byte = (first + count - 1) / 8; byte >= first / 8; --byte)
      bits = (bits << 8U) | memory[byte];
    return (bits >> (first % 8)) & ((std::uint64_t{1} << count) - 1);
  }
  for (int64_t i = 0; i < count; ++i, first += stride)
    bits |= ((memory[first / 8] >> (first % 8)) & 1U) << i;
  return bits;
}

// Packed weights are the panels, and then the sum of each tap of each filter, as [taps][columns].
struct Filters {
  explicit Filters(const Layout& weights)
      : taps(element_count(slice(weights.shape, 0, -2))),
        channels(weights.shape.end()[-2]),
        count(weights.shape.back()) {}

  int64_t tap_words() const { return ceil_div(channels, word_bits); }
  int64_t words() const { return taps * tap_words(); }
  int64_t columns() const { return round_up(count, widest); }
  int64_t bits_in(int64_t word) const { return std::min(word_bits, channels - (word * word_bits)); }
  size_t panel_bytes() const { return columns() * words() * sizeof(Word); }
  size_t bytes() const { return panel_bytes() + (taps * columns() * sizeof(float)); }

  int64_t taps;
  int64_t channels;
  int64_t count;
};

class FilterPacker final : public Kernel {
 public:
  explicit FilterPacker(const Layout& weights) : weights_(weights), filters_(weights) {
    traits_.implementation = "simd:pack_bits";
  }

  void run(const Arguments& arguments) const override {
    std::memset(arguments.outputs[0], 0, filters_.bytes());
    auto* sums = reinterpret_cast<float*>(arguments.output<std::byte>() + filters_.panel_bytes());
    const int64_t stride = weights_.strides.end()[-2];
    parallel_for(arguments.threads, filters_.taps * filters_.count, [&](int64_t task, int) {
      const int64_t tap = task / filters_.count;
      const int64_t filter = task % filters_.count;
      const int64_t first = offset_of(tap) + (filter * weights_.strides.back());
      Word* to = arguments.output<Word>() + (filter % widest) +
                 (((filter / widest * filters_.words()) + (tap * filters_.tap_words())) * widest);
      int64_t ones = 0;
      for (int64_t word = 0; word < filters_.tap_words(); ++word, to += widest) {
        *to = read_bits(arguments.input<std::uint8_t>(0), first + (word * word_bits * stride),
                        stride, filters_.bits_in(word));
        ones += std::popcount(*to);
      }
      sums[(tap * filters_.columns()) + filter] =
          static_cast<float>((2 * ones) - filters_.channels);
    });
  }

 private:
  int64_t offset_of(int64_t tap) const {
    int64_t offset = 0;
    for (int64_t axis = weights_.rank() - 3; axis >= 0; tap /= weights_.shape[axis--])
      offset += tap % weights_.shape[axis] * weights_.strides[axis];
    return offset;
  }

  Layout weights_;
  Filters filters_;
};

class BinaryConvolutionKernel final : public Kernel {
 public:
  BinaryConvolutionKernel(const Problem& problem, const Nest& nest)
      : multiply_(bit_product_function(problem.target.isa)),
        image_(problem.inputs[0]),
        filters_(problem.inputs[1]),
        axes_(window_axes(problem.as<ir::BinaryConvolution>().window,
                          slice(problem.inputs[1].shape, 0, -2), image_, problem.outputs[0])),
        padding_(problem.as<ir::BinaryConvolution>().padding),
        pixels_(problem.outputs[0].elements() / filters_.count),
        epilogue_(problem.as<ir::BinaryConvolution>().post, nest, tile, problem.target.isa,
                  tile.columns),
        results_at_(aligned(epilogue_.workspace_bytes())),
        windows_at_(results_at_ + (tile.rows * tile.columns * sizeof(float))),
        outside_at_(windows_at_ + aligned(tile.rows * filters_.words() * sizeof(Word))),
        thread_bytes_(outside_at_ + aligned(tile.rows * filters_.taps * sizeof(Outside))) {
    traits_.implementation = cat("simd:binary_convolution:", problem.target.isa);
    traits_.packings.push_back(
        {1, "panels of bits", filters_.bytes(), std::make_shared<FilterPacker>(problem.inputs[1])});
    reserve_scratch(thread_bytes_ * problem.target.threads);
  }

  void run(const Arguments& arguments) const override {
    const bool parallel = worth_threads(static_cast<double>(pixels_ * filters_.count) *
                                        static_cast<double>(filters_.words()));
    parallel_for(parallel ? arguments.threads : 1, ceil_div(pixels_, tile.rows),
                 [&](int64_t task, int thread) {
                   run_pixels(arguments, task * tile.rows,
                              arguments.scratchpad + (thread * thread_bytes_));
                 });
  }

 private:
  static constexpr Extent tile{4 * bit_rows, 128};

  /// A tap that lies outside the image, in the window of one of a tile's rows.
  struct Outside {
    int64_t row;
    int64_t tap;
  };

  void run_pixels(const Arguments& arguments, int64_t first, std::byte* workspace) const {
    const Tile results{reinterpret_cast<float*>(workspace + results_at_), tile.columns};
    auto* windows = reinterpret_cast<Word*>(workspace + windows_at_);
    auto* outside = reinterpret_cast<Outside*>(workspace + outside_at_);
    const int64_t rows = std::min(tile.rows, pixels_ - first);
    std::fill_n(windows, tile.rows * filters_.words(), 0);
    size_t outside_count = 0;
    for (int64_t row = 0; row < rows; ++row) {
      for_each_tap(first + row, [&](int64_t tap, std::optional<int64_t> offset) {
        if (offset)
          read_pixel(arguments.input<std::uint8_t>(0), *offset,
                     windows + (row * filters_.words()) + (tap * filters_.tap_words()));
        else
          outside[outside_count++] = {row, tap};
      });
    }

    const auto* sums =
        reinterpret_cast<const float*>(arguments.input<std::byte>(1) + filters_.panel_bytes());
    for (int64_t column = 0; column < filters_.count; column += tile.columns) {
      const Extent extent{rows, std::min(tile.columns, filters_.count - column)};
      multiply_({windows, arguments.input<Word>(1) + (column * filters_.words()), filters_.words(),
                 static_cast<float>(filters_.taps * filters_.channels)},
                results, extent);
      for (const auto [row, tap] : std::span(outside, outside_count)) {
        float* to = results.row(row);
        const float* sum = sums + (tap * filters_.columns()) + column;
#pragma omp simd
        for (int64_t i = 0; i < extent.columns; ++i) to[i] += (padding_ + 1) * sum[i];
      }
      epilogue_.run(arguments, first, column, extent, workspace, results.data);
    }
  }

  // Calls `visit(tap, its offset in the image if it lies inside)`.
  void for_each_tap(int64_t pixel, const auto& visit) const {
    const auto& [depth, height, width] = axes_;
    const int64_t line = pixel / width.output;
    const int64_t plane = line / height.output;
    const WindowAxis::Taps zs = depth.taps_at(plane % depth.output);
    const WindowAxis::Taps ys = height.taps_at(line % height.output);
    const WindowAxis::Taps xs = width.taps_at(pixel % width.output);
    const auto moved = [](std::optional<int64_t> offset, const WindowAxis& axis,
                          const WindowAxis::Taps& inside, int64_t tap) -> std::optional<int64_t> {
      if (!offset || tap < inside.begin || tap >= inside.end) return std::nullopt;
      return *offset +
             ((inside.position + ((tap - inside.begin) * axis.dilation)) * axis.input_stride);
    };
    const int64_t image = plane / depth.output * image_.strides[0];
    int64_t tap = 0;
    for (int64_t z = 0; z < depth.kernel; ++z)
      for (int64_t y = 0; y < height.kernel; ++y)
        for (int64_t x = 0; x < width.kernel; ++x)
          visit(tap++, moved(moved(moved(image, depth, zs, z), height, ys, y), width, xs, x));
  }

  void read_pixel(const std::uint8_t* image, int64_t first, Word* to) const {
    const int64_t stride = image_.strides.back();
    if (stride == 1 && first % 8 == 0 && filters_.channels % 8 == 0) {
      std::memcpy(to, image + (first / 8), filters_.channels / 8);
      return;
    }
    for (int64_t word = 0; word < filters_.tap_words(); ++word)
      to[word] =
          read_bits(image, first + (word * word_bits * stride), stride, filters_.bits_in(word));
  }

  BitProductFunction multiply_;
  Layout image_;
  Filters filters_;
  WindowAxes axes_;
  float padding_;
  int64_t pixels_;
  Runner epilogue_;
  size_t results_at_;
  size_t windows_at_;
  size_t outside_at_;
  size_t thread_bytes_;
};

}  // namespace

Offer binary_convolution(const Problem& problem) {
  if (problem.inputs[0].rank() > 5) return refuse("it has more than three spatial axes");
  const Nest nest = epilogue_nest(problem);
  if (std::string why = Runner::refusal(nest); !why.empty()) return refuse(std::move(why));
  return offer<BinaryConvolutionKernel>(problem, nest);
}

}  // namespace tenon::kernels::simd
