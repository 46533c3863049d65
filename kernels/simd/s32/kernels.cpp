#include <cmath>

#include "backend/buffer.hpp"
#include "interface/text.hpp"
#include "kernels/simd/s32/candidates.hpp"
#include "kernels/simd/s32/loops.hpp"
#include "kernels/simd/tiling.hpp"
#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {
namespace {

using std::int32_t;

class FunctionKernel final : public Kernel {
 public:
  explicit FunctionKernel(const Problem& problem)
      : step_(problem.as<ir::Eltwise>().steps.steps[0]),
        nest_(eltwise_nest(problem)),
        tiling_(nest_, 4096),
        loops_(s32_loops(problem.target.isa)) {
    traits_.implementation = cat("simd:s32_function:", problem.target.isa);
  }

  void run(const Arguments& arguments) const override {
    const int threads = tiling_.threads_for(1, arguments.threads);
    tiling_.for_each(threads, [&](const Corner& corner, Extent extent, int /*thread*/) {
      const Block to = nest_.block(nest_.streams[0], arguments, corner);
      const Block from = nest_.block(nest_.streams[1], arguments, corner);
      const int64_t run = to.column_stride == 1 && from.column_stride == 1 ? extent.columns : 1;
      for (int64_t row = 0; row < extent.rows; ++row) {
        for (int64_t column = 0; column < extent.columns; column += run) {
          const auto at = [&](const Block& block) {
            return static_cast<int32_t*>(block.base) + block.offset + (row * block.row_stride) +
                   (column * block.column_stride);
          };
          loops_.apply(step_, at(from), at(to), run);
        }
      }
    });
  }

 private:
  ir::Step step_;
  Nest nest_;
  Tiling tiling_;
  S32Loops loops_;
};

class PoolKernel final : public Kernel {
 public:
  explicit PoolKernel(const Problem& problem)
      : op_(problem.as<ir::Pool>()),
        input_(problem.inputs[0]),
        axes_(window_axes(op_.window, op_.kernel, input_, problem.outputs[0])),
        pixels_(problem.outputs[0].elements() / input_.shape.back()),
        loops_(s32_loops(problem.target.isa)) {
    traits_.implementation = cat("simd:s32_pool:", problem.target.isa);
    for (const WindowAxis& axis : axes_) most_taps_ *= std::min(axis.kernel, axis.input);
    reserve_scratch(thread_bytes() * problem.target.threads);
  }

  void run(const Arguments& arguments) const override {
    const int64_t channels = input_.shape.back();
    const bool parallel =
        worth_threads(static_cast<double>(pixels_ * channels) * static_cast<double>(most_taps_));
    parallel_for(parallel ? arguments.threads : 1, pixels_, [&](int64_t pixel, int thread) {
      auto* taps =
          reinterpret_cast<const int32_t**>(arguments.scratchpad + (thread * thread_bytes()));
      std::array<WindowAxis::Taps, 3> inside{};
      double counted = 1;
      int64_t rest = pixel;
      for (size_t i = axes_.size(); i-- > 0; rest /= axes_[i].output) {
        const int64_t place = rest % axes_[i].output;
        inside[i] = axes_[i].taps_at(place);
        counted *= static_cast<double>(op_.count_padding ? axes_[i].padded_taps_at(place)
                                                         : inside[i].count());
      }
      const auto offset = [&](size_t axis, int64_t tap) {
        return (inside[axis].position + (tap * axes_[axis].dilation)) * axes_[axis].input_stride;
      };
      const int32_t* image = arguments.input<int32_t>(0) + (rest * input_.strides[0]);
      size_t count = 0;
      for (int64_t z = 0; z < inside[0].count(); ++z)
        for (int64_t y = 0; y < inside[1].count(); ++y)
          for (int64_t x = 0; x < inside[2].count(); ++x)
            taps[count++] = image + offset(0, z) + offset(1, y) + offset(2, x);
      loops_.pool({taps, count}, op_.average ? std::max(counted, 1.0) : 0,
                  arguments.output<int32_t>() + (pixel * channels), channels);
    });
  }

 private:
  size_t thread_bytes() const { return aligned(most_taps_ * sizeof(void*)); }

  ir::Pool op_;
  Layout input_;
  WindowAxes axes_;
  int64_t pixels_;
  int64_t most_taps_ = 1;
  S32Loops loops_;
};

bool maps_s32(const Problem& problem) {
  return problem.inputs.size() == 1 && problem.outputs.size() == 1 &&
         problem.inputs[0].type == DataType::s32 && problem.outputs[0].type == DataType::s32;
}

}  // namespace

Offer s32_function(const Problem& problem) {
  using enum ir::Fn;
  const std::vector<ir::Step>& steps = problem.as<ir::Eltwise>().steps.steps;
  const auto is_number = [](ir::Operand operand) {
    return operand.kind == ir::Operand::Kind::literal && !std::isnan(operand.literal());
  };
  if (!maps_s32(problem) || steps.size() != 1 || steps[0].slots[0] != ir::Operand::input(0) ||
      !std::ranges::contains(std::array{abs, square, leaky_relu, clamp}, steps[0].fn) ||
      !std::ranges::all_of(steps[0].operands().subspan(1), is_number))
    return refuse("it is not one activation of s32");
  return offer<FunctionKernel>(problem);
}

Offer s32_pool(const Problem& problem) {
  const Layout& input = problem.inputs[0];
  if (!maps_s32(problem) || !problem.as<ir::Pool>().post.empty())
    return refuse("it does not just pool s32");
  if (input.rank() > 5) return refuse("it has more than three spatial axes");
  if (!input.is_dense() || !problem.outputs[0].is_dense())
    return refuse("its images are not dense");
  return offer<PoolKernel>(problem);
}

}  // namespace tenon::kernels::simd
