#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiles.hpp"

namespace tenon::kernels::simd {
namespace {

// Makes one pass over memory. Each block of positions is summed twice while it is in the cache,
// the second time around its own mean, and the blocks are combined in double. So the variance
// survives a mean that is far larger than the spread.
class MomentsKernel final : public Kernel {
 public:
  explicit MomentsKernel(const Problem& problem)
      : input_(problem.inputs[0]),
        groups_(problem.outputs[0].shape[1]),
        along_(input_.strides[2] == 1 && channels() > 1 ? Along::column : Along::row),
        block_positions_(std::min<int64_t>(positions(), along_ == Along::column ? 128 : 4096)),
        block_channels_(std::min<int64_t>(
            channels(), along_ == Along::column ? 128 : ceil_div(1024, block_positions_))),
        blocks_(ceil_div(positions(), block_positions_)),
        load_(load_function(problem.target.isa, input_.type)),
        sum_(fold_function(problem.target.isa, Fold::sum, along_)),
        centred_sum_(fold_function(problem.target.isa, Fold::centred_sum, along_)),
        centred_squares_(fold_function(problem.target.isa, Fold::centred_squares, along_)),
        workspace_floats_((3 * summary_floats()) +
                          (round_up(block_positions_, widest) *
                           round_up(block_channels_, along_ == Along::column ? widest : 1))) {
    traits_.implementation = cat("simd:moments:", problem.target.isa);
    reserve_scratch(input_.shape[0] * blocks_ * channels() * sizeof(Summary));
    workspaces_ = reserve_scratch(workspace_floats_ * sizeof(float) * problem.target.threads);
  }

  void run(const Arguments& arguments) const override {
    auto* summaries = reinterpret_cast<Summary*>(arguments.scratchpad);
    const int threads =
        worth_threads(3.0 * static_cast<double>(input_.elements())) ? arguments.threads : 1;
    const int64_t channel_blocks = ceil_div(channels(), block_channels_);
    parallel_for(threads, input_.shape[0] * blocks_ * channel_blocks,
                 [&](int64_t task, int thread) {
                   float* workspace = reinterpret_cast<float*>(arguments.scratchpad + workspaces_) +
                                      (thread * workspace_floats_);
                   summarise(arguments.inputs[0], task / channel_blocks,
                             task % channel_blocks * block_channels_, workspace, summaries);
                 });
    parallel_for(threads, input_.shape[0] * groups_, [&](int64_t task, int /*thread*/) {
      combine(summaries + (task / groups_ * blocks_ * channels()) +
                  (task % groups_ * (channels() / groups_)),
              arguments.output<float>(0)[task], arguments.output<float>(1)[task]);
    });
  }

 private:
  // Of one channel in one block: a centre, and the sums of the deviations and of their squares.
  struct Summary {
    float centre;
    float sum;
    float squares;
  };

  int64_t positions() const { return input_.shape[1]; }
  int64_t channels() const { return input_.shape[2]; }
  int64_t positions_in(int64_t block) const {
    return std::min(block_positions_, positions() - (block * block_positions_));
  }
  // The floats between the results of consecutive channels.
  int64_t spacing() const { return along_ == Along::column ? 1 : widest; }
  int64_t summary_floats() const { return round_up(block_channels_ * spacing(), widest); }

  void summarise(void* input, int64_t batch_block, int64_t channel, float* workspace,
                 Summary* summaries) const {
    const Dims& strides = input_.strides;
    const int64_t count = positions_in(batch_block % blocks_);
    const int64_t width = std::min(block_channels_, channels() - channel);
    Block block{input,
                (batch_block / blocks_ * strides[0]) +
                    (batch_block % blocks_ * block_positions_ * strides[1]) +
                    (channel * strides[2]),
                strides[1], strides[2]};
    Extent extent{count, width};
    if (along_ == Along::row) {
      std::swap(block.row_stride, block.column_stride);
      extent = {width, count};
    }
    Tile x{static_cast<float*>(input) + block.offset, block.row_stride};
    if (input_.type != DataType::f32 || block.column_stride != 1) {
      x = {workspace + (3 * summary_floats()), round_up(extent.columns, widest)};
      load_(x, block, extent);
    }

    const Tile centre{workspace, widest};
    const Tile sum{centre.data + summary_floats(), widest};
    const Tile squares{sum.data + summary_floats(), widest};
    sum_(std::array{centre, x, x}.data(), extent);
    for (int64_t i = 0; i < width * spacing(); ++i) centre.data[i] /= static_cast<float>(count);
    centred_sum_(std::array{sum, x, centre}.data(), extent);
    centred_squares_(std::array{squares, x, centre}.data(), extent);
    for (int64_t i = 0; i < width; ++i)
      summaries[(batch_block * channels()) + channel + i] = {
          centre.data[i * spacing()], sum.data[i * spacing()], squares.data[i * spacing()]};
  }

  void combine(const Summary* group, float& mean, float& variance) const {
    const int64_t width = channels() / groups_;
    const auto average = [&](const auto& term) {
      double total = 0;
      for (int64_t block = 0; block < blocks_; ++block)
        for (int64_t i = 0; i < width; ++i)
          total += term(group[(block * channels()) + i], static_cast<double>(positions_in(block)));
      return total / static_cast<double>(positions() * width);
    };
    const double centre =
        average([](const Summary& part, double count) { return (part.centre * count) + part.sum; });
    mean = static_cast<float>(centre);
    variance = static_cast<float>(
        std::max(average([&](const Summary& part, double count) {
                   const double distance = part.centre - centre;
                   return part.squares + (distance * ((2.0 * part.sum) + (count * distance)));
                 }),
                 0.0));
  }

  Layout input_;
  int64_t groups_;
  Along along_;
  int64_t block_positions_;
  int64_t block_channels_;
  int64_t blocks_;
  TileTransfer load_;
  TileFunction sum_;
  TileFunction centred_sum_;
  TileFunction centred_squares_;
  int64_t workspace_floats_;
  size_t workspaces_;
};

}  // namespace

Offer moments(const Problem& problem) {
  if (load_function(problem.target.isa, problem.inputs[0].type) == nullptr)
    return refuse(cat("it cannot read ", problem.inputs[0].type));
  for (const Layout& output : problem.outputs)
    if (output.type != DataType::f32 || !output.is_dense())
      return refuse("its results are not dense f32");
  return offer<MomentsKernel>(problem);
}

}  // namespace tenon::kernels::simd
