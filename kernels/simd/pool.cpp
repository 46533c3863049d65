#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/pool_row.hpp"
#include "kernels/simd/runner.hpp"

namespace tenon::kernels::simd {
namespace {

// oneDNN's pooling skips NaN, and takes the largest of all -inf to be finite.
class PoolKernel final : public Kernel {
 public:
  PoolKernel(const Problem& problem, const Nest& nest, PoolFunction function)
      : function_(function),
        axes_(window_axes(problem.as<ir::Pool>().window, problem.as<ir::Pool>().kernel,
                          problem.inputs[0], problem.outputs[0])),
        count_padding_(problem.as<ir::Pool>().count_padding),
        direct_(problem.as<ir::Pool>().post.empty() && problem.outputs[0].type == DataType::f32 &&
                problem.outputs[0].is_dense()),
        input_(problem.inputs[0]),
        tile_(tile_for(axes_[2].output, channels())),
        epilogue_(problem.as<ir::Pool>().post, nest, tile_, problem.target.isa, tile_.columns),
        thread_bytes_(aligned(tile_.rows * tile_.columns * sizeof(float)) +
                      epilogue_.workspace_bytes()),
        parallel_(
            worth_threads(static_cast<double>(problem.outputs[0].elements()) *
                          static_cast<double>(element_count(problem.as<ir::Pool>().kernel)))) {
    traits_.implementation = cat("simd:pool:", problem.target.isa);
    reserve_scratch(thread_bytes_ * problem.target.threads);
  }

  void run(const Arguments& arguments) const override {
    const auto& [depth, height, width] = axes_;
    const int64_t channel_blocks = ceil_div(channels(), tile_.columns);
    const int64_t lines = input_.shape[0] * depth.output * height.output;
    parallel_for(
        parallel_ ? arguments.threads : 1, lines * channel_blocks, [&](int64_t task, int thread) {
          const int64_t line = task / channel_blocks;
          const int64_t channel = task % channel_blocks * tile_.columns;
          const int64_t image = line / height.output / depth.output;
          std::byte* workspace = arguments.scratchpad + (thread * thread_bytes_);
          auto* results = reinterpret_cast<float*>(workspace + epilogue_.workspace_bytes());
          PoolRow row{.image = arguments.input<std::byte>(0) +
                               bytes_of(input_.type, (image * input_.strides[0]) + channel),
                      .axes = axes_,
                      .place = {line / height.output % depth.output, line % height.output, 0},
                      .count_padding = count_padding_};
          for (int64_t& x = row.place[2]; x < width.output; x += tile_.rows) {
            const Extent extent{std::min(tile_.rows, width.output - x),
                                std::min(tile_.columns, channels() - channel)};
            const int64_t pixel = (line * width.output) + x;
            function_(row,
                      direct_ ? Tile{arguments.output<float>() + (pixel * channels()) + channel,
                                     channels()}
                              : Tile{results, tile_.columns},
                      extent);
            if (!direct_) epilogue_.run(arguments, pixel, channel, extent, workspace, results);
          }
        });
  }

 private:
  static Extent tile_for(int64_t width, int64_t channels) {
    const int64_t columns = std::min<int64_t>(round_up(channels, widest), 256);
    return {std::min(width, 2048 / columns), columns};
  }

  int64_t channels() const { return input_.shape.back(); }

  PoolFunction function_;
  WindowAxes axes_;
  bool count_padding_;
  bool direct_;
  Layout input_;
  Extent tile_;
  Runner epilogue_;
  size_t thread_bytes_;
  bool parallel_;
};

}  // namespace

Offer pool(const Problem& problem) {
  const Layout& input = problem.inputs[0];
  const PoolFunction function =
      pool_function(problem.target.isa, input.type, problem.as<ir::Pool>().average);
  if (function == nullptr) return refuse(cat("it cannot read ", input.type));
  if (input.rank() > 5) return refuse("it has more than three spatial axes");
  if (input.shape.back() > 1 && input.strides.back() != 1)
    return refuse("its channels are not contiguous");
  const Nest nest = epilogue_nest(problem);
  if (std::string why = Runner::refusal(nest); !why.empty()) return refuse(std::move(why));
  return offer<PoolKernel>(problem, nest, function);
}

}  // namespace tenon::kernels::simd
