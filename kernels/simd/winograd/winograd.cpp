// 3x3 convolution by Winograd's algorithm. A block of tiles is transformed, multiplied and
// transformed back while it stays in the L2 cache.

#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/left_rows.hpp"
#include "kernels/simd/winograd/plan.hpp"
#include "kernels/simd/winograd/transforms.hpp"

namespace tenon::kernels::simd {
namespace {

class WinogradKernel final : public Kernel {
 public:
  WinogradKernel(const Problem& problem, const Gemm& gemm, const WinogradPlan& plan)
      : gemm_(gemm),
        plan_(plan),
        weights_(plan.weights),
        loops_(winograd_loops(problem.target.isa, weights_.m)),
        epilogue_(problem, gemm.panel_width),
        input_(problem.inputs[0].shape),
        output_(problem.outputs[0].shape),
        pads_(problem.as<ir::Convolution>().window.pads_begin),
        zeros_(weights_.channels),
        padded_channels_(round_up(weights_.channels, widest)),
        // One line more, so that consecutive tiles fall into different sets of the cache.
        points_stride_((weights_.planes() * padded_channels_) + widest),
        products_stride_((weights_.planes() * weights_.width) + widest) {
    traits_.implementation =
        cat("simd:winograd_", weights_.m, "x", weights_.m, ":", problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = epilogue_.packings();
    traits_.packings.push_back(weights_.packing(problem.inputs[1]));
    reserve_scratch(epilogue_.workspace_bytes());
    points_ = reserve_scratch(plan.block_tiles * points_stride_ * sizeof(float));
    products_ = reserve_scratch(plan.block_tiles * products_stride_ * sizeof(float));
    pixels_ = reserve_scratch(weights_.m * weights_.m * weights_.width * sizeof(float));
    reserve_scratch(prefetch_reach_bytes);
    part_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(part_bytes_ * ((plan.tile_parts * plan.panel_parts) - 1));
  }

  void run(const Arguments& arguments) const override {
    parallel_for(
        arguments.threads, plan_.tile_parts * plan_.panel_parts, [&](int64_t part, int /*thread*/) {
          const Range tiles = share(plan_.tiles, part / plan_.panel_parts, plan_.tile_parts);
          const Range panels = share(weights_.panels, part % plan_.panel_parts, plan_.panel_parts);
          for (int64_t tile = tiles.begin; tile < tiles.end; tile += plan_.block_tiles)
            run_block(arguments, {tile, std::min(tile + plan_.block_tiles, tiles.end)}, panels,
                      arguments.scratchpad + (part * part_bytes_));
        });
  }

 private:
  // Of a tile's first output.
  struct Place {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Place place_of(int64_t tile) const {
    const int64_t line = tile / plan_.tiles_across;
    return {line / plan_.tiles_down, line % plan_.tiles_down * weights_.m,
            tile % plan_.tiles_across * weights_.m};
  }

  // Null in the padding.
  const float* pixel_at(const Arguments& arguments, const Place& place, int64_t down,
                        int64_t across) const {
    const int64_t y = place.y + down - pads_[0];
    const int64_t x = place.x + across - pads_[1];
    if (y < 0 || y >= input_[1] || x < 0 || x >= input_[2]) return nullptr;
    return arguments.input<float>(0) +
           (((((place.image * input_[1]) + y) * input_[2]) + x) * weights_.channels);
  }

  Words matrix_at(const Arguments& arguments, int64_t offset) const {
    return {reinterpret_cast<const std::byte*>(arguments.input<float>(1) + offset),
            weights_.width * word_bytes};
  }

  void run_block(const Arguments& arguments, Range tiles, Range panels,
                 std::byte* workspace) const {
    const Tile points{reinterpret_cast<float*>(workspace + points_), points_stride_};
    const Tile products{reinterpret_cast<float*>(workspace + products_), products_stride_};
    for (int64_t i = 0; i < tiles.size(); ++i)
      transform_input(arguments, place_of(tiles.begin + i), points.row(i));

    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const int64_t columns = std::min(weights_.width, output_[3] - (panel * weights_.width));
      for (int64_t plane = 0; plane < weights_.planes(); ++plane) {
        const bool is_last = panel + 1 == panels.end && plane + 1 == weights_.planes();
        const Words next = matrix_at(arguments, is_last ? weights_.plane_offset(panels.begin, 0)
                                                        : weights_.plane_offset(panel, plane + 1));
        gemm_.multiply(
            {.left = {reinterpret_cast<const std::byte*>(points.data + (plane * padded_channels_)),
                      points_stride_ * word_bytes},
             .right = matrix_at(arguments, weights_.plane_offset(panel, plane)),
             .depth = weights_.channels,
             .extent = {tiles.size(), columns},
             .result = {products.data + (plane * weights_.width), products_stride_},
             .next = {{next.data, weights_.matrix_floats() * sizeof(float)}}});
      }
      for (int64_t i = 0; i < tiles.size(); ++i)
        write_tile(arguments, place_of(tiles.begin + i), {products.row(i), weights_.width}, panel,
                   columns, workspace);
    }
  }

  void transform_input(const Arguments& arguments, const Place& place, float* to) const {
    std::array<const float*, most_planes_of_tile> pixels;
    const float** next = pixels.data();
    for (int64_t down = 0; down < weights_.m + 2; ++down) {
      for (int64_t across = 0; across < weights_.m + 2; ++across) {
        const float* pixel = pixel_at(arguments, place, down, across);
        *next++ = pixel != nullptr ? pixel : zeros_.data();
      }
    }
    loops_.transform_input(pixels.data(), weights_.channels, {to, padded_channels_});
  }

  void write_tile(const Arguments& arguments, const Place& place, const Tile& products,
                  int64_t panel, int64_t columns, std::byte* workspace) const {
    const Tile pixels{reinterpret_cast<float*>(workspace + pixels_), weights_.width};
    if (!loops_.transform_output(products, columns, pixels))
      convolve_directly(arguments, place, panel, columns, pixels);
    for (int64_t down = 0; down < std::min(weights_.m, output_[1] - place.y); ++down) {
      epilogue_.apply(gemm_, arguments,
                      (((place.image * output_[1]) + place.y + down) * output_[2]) + place.x,
                      panel * weights_.width, {std::min(weights_.m, output_[2] - place.x), columns},
                      pixels.row(down * weights_.m), workspace);
    }
  }

  // The transforms spread one NaN or infinity over a whole tile, and can overflow by themselves.
  void convolve_directly(const Arguments& arguments, const Place& place, int64_t panel,
                         int64_t columns, const Tile& pixels) const {
    std::fill_n(pixels.data, weights_.m * weights_.m * weights_.width, 0);
    for (int64_t down = 0; down < weights_.m; ++down) {
      for (int64_t tap = 0; tap < WinogradWeights::taps; ++tap) {
        const int64_t x = place.x + (tap % 3) - pads_[1];
        const Range inside{std::max<int64_t>(-x, 0), std::min(weights_.m, input_[2] - x)};
        const float* first = pixel_at(arguments, place, down + (tap / 3), inside.begin + (tap % 3));
        if (first == nullptr || inside.size() <= 0) continue;
        const Tile sums{pixels.row((down * weights_.m) + inside.begin), weights_.width};
        gemm_.multiply({{reinterpret_cast<const std::byte*>(first), weights_.channels * word_bytes},
                        matrix_at(arguments, weights_.tap_offset(panel, tap)),
                        weights_.channels,
                        {inside.size(), columns},
                        sums,
                        {.addend = sums}});
      }
    }
  }

  Gemm gemm_;
  WinogradPlan plan_;
  WinogradWeights weights_;
  WinogradLoops loops_;
  Epilogue epilogue_;
  Dims input_;
  Dims output_;
  Dims pads_;
  std::vector<float> zeros_;
  int64_t padded_channels_;
  int64_t points_stride_;
  int64_t products_stride_;
  // Offsets within a part of the scratchpad.
  size_t points_;
  size_t products_;
  size_t pixels_;
  size_t part_bytes_;
};

}  // namespace

Offer winograd(const Problem& problem) {
  const auto& op = problem.as<ir::Convolution>();
  const Layout& weights = problem.inputs[1];
  if (slice(weights.shape, 0, -2) != Dims{3, 3} || op.window.strides != Dims{1, 1} ||
      op.window.dilations != Dims{1, 1} || op.groups != 1)
    return refuse("it is not 3x3 with stride 1 and one group");
  if (problem.inputs[0].type != DataType::f32 || weights.type != DataType::f32 ||
      !problem.inputs[0].is_dense())
    return refuse("it is not on dense f32");
  if (!problem.constant[1]) return refuse("its weights would be transformed on each call");
  if (std::string why = Epilogue::refusal(problem); !why.empty()) return refuse(std::move(why));
  const Gemm gemm = gemm_for(problem.target.isa, DataType::f32);
  const std::optional<WinogradPlan> plan = plan_winograd(problem, gemm);
  return plan ? offer<WinogradKernel>(problem, gemm, *plan)
              : refuse("its transforms and larger weights would cost what they save");
}

}  // namespace tenon::kernels::simd
