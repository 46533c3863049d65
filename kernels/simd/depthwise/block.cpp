// Depthwise convolutions, alone or between 1x1 convolutions. Each thread takes a run of the
// result's rows and works down it in bands, so that the images between the stages never leave its
// cache.

#include "backend/block_stages.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/depthwise/stages.hpp"

namespace tenon::kernels::simd {
namespace {

struct Part {
  Problem convolution;
  size_t offset;
};

struct Parts {
  std::optional<Part> expand;
  Part depthwise;
  std::optional<Part> project;
};

class BlockKernel final : public Kernel {
 public:
  BlockKernel(const Problem& problem, const Parts& parts)
      : depthwise_(parts.depthwise.convolution, parts.depthwise.offset),
        batch_(problem.inputs[0].shape[0]),
        input_channels_(problem.inputs[0].shape.back()),
        band_(std::min(ceil_div(8 * gemm_rows, width().output), height().output)),
        slots_(((band_ - 1) * height().stride) + reach()) {
    traits_.implementation = cat("simd:depthwise:", problem.target.isa);
    size_t workspace = 0;
    const auto add = [&](const Stage& stage) {
      std::ranges::copy(stage.packings(), std::back_inserter(traits_.packings));
      workspace = std::max(workspace, stage.workspace_bytes());
    };
    if (parts.expand) add(expand_.emplace(parts.expand->convolution, parts.expand->offset));
    add(depthwise_);
    if (parts.project) add(project_.emplace(parts.project->convolution, parts.project->offset));
    traits_.overwritable = project_ ? project_->overwritable() : depthwise_.overwritable();

    const size_t pixel_bytes = depthwise_.channels() * sizeof(float);
    reserve_scratch(workspace);
    expanded_ = reserve_scratch(expand_ ? slots_ * width().input * pixel_bytes : 0);
    filtered_ = reserve_scratch(project_ ? band_ * width().output * pixel_bytes : 0);
    reserve_scratch(traits_.scratchpad_bytes > 0 ? prefetch_reach_bytes : 0);
    thread_bytes_ = traits_.scratchpad_bytes;
    if (worth_threads(static_cast<double>(parts.depthwise.convolution.outputs[0].elements()) *
                      static_cast<double>(width().kernel)))
      threads_ = problem.target.threads;
    reserve_scratch(thread_bytes_ * (threads_ - 1));
  }

  void run(const Arguments& arguments) const override {
    const int threads = std::min(threads_, arguments.threads);
    const int64_t rows = batch_ * height().output;
    parallel_for(threads, threads, [&](int64_t task, int thread) {
      Arguments own = arguments;
      own.scratchpad += thread * thread_bytes_;
      run_rows(own, {rows * task / threads, rows * (task + 1) / threads});
    });
  }

 private:
  const WindowAxis& height() const { return depthwise_.height(); }
  const WindowAxis& width() const { return depthwise_.width(); }
  int64_t reach() const { return ((height().kernel - 1) * height().dilation) + 1; }

  // The rows of the image under a band, which lies within one image.
  Range rows_under(Range band) const {
    const int64_t image = band.begin / height().output;
    const int64_t top = (band.begin % height().output * height().stride) - height().pad_begin;
    const auto inside = [&](int64_t row) {
      return (image * height().input) + std::clamp<int64_t>(row, 0, height().input);
    };
    return {inside(top), inside(top + ((band.size() - 1) * height().stride) + reach())};
  }

  void expand_rows(const Arguments& arguments, Range rows, const Ring& ring) const {
    const int64_t pixels = width().input;
    for (int64_t row = rows.begin, end = 0; row < rows.end; row = end) {
      end = std::min(rows.end, round_up(row + 1, ring.slots));
      expand_->run(arguments, {row * pixels, end * pixels},
                   arguments.input<float>(0) + (row * pixels * input_channels_), ring.row(row));
    }
  }

  void run_rows(const Arguments& arguments, Range rows) const {
    const auto buffer = [&](size_t offset) {
      return reinterpret_cast<float*>(arguments.scratchpad + offset);
    };
    const Ring image{expand_ ? buffer(expanded_) : static_cast<float*>(arguments.inputs[0]),
                     expand_ ? slots_ : batch_ * height().input,
                     width().input * depthwise_.channels()};
    const Ring filtered{buffer(filtered_), band_, width().output * depthwise_.channels()};
    int64_t expanded = 0;
    for (Range band{rows.begin, 0}; band.begin < rows.end; band.begin = band.end) {
      band.end =
          std::min({band.begin + band_, rows.end, round_up(band.begin + 1, height().output)});
      if (expand_) {
        const Range needed = rows_under(band);
        expand_rows(arguments, {std::max(needed.begin, expanded), needed.end}, image);
        expanded = needed.end;
      }
      for (int64_t row = 0; row < band.size(); ++row)
        depthwise_.run(arguments, band.begin + row, image, project_ ? filtered.row(row) : nullptr);
      if (project_)
        project_->run(arguments, {band.begin * width().output, band.end * width().output},
                      filtered.data, nullptr);
    }
  }

  std::optional<PointwiseStage> expand_;
  DepthwiseStage depthwise_;
  std::optional<PointwiseStage> project_;
  int64_t batch_;
  int64_t input_channels_;
  int64_t band_;   // Rows of the result.
  int64_t slots_;  // Rows of the expanded image.
  int threads_ = 1;
  // Offsets within a thread's part of the scratchpad.
  size_t expanded_;
  size_t filtered_;
  size_t thread_bytes_;
};

std::string refusal(const Problem& convolution) {
  const Layout& image = convolution.inputs[0];
  if (image.type != DataType::f32 || convolution.inputs[1].type != DataType::f32)
    return "its image or weights are not f32";
  if (!image.is_dense() || image.rank() > 4)
    return "its image is not dense, channels-last and of up to two axes";
  return Epilogue::refusal(convolution);
}

}  // namespace

Offer depthwise(const Problem& problem) {
  const int64_t groups = problem.as<ir::Convolution>().groups;
  if (problem.inputs[0].shape.back() != groups || problem.outputs[0].shape.back() != groups)
    return refuse("its groups are not single channels");
  if (const Dims& gaps = problem.as<ir::Convolution>().window.dilations;
      gaps.size() > 1 && gaps.back() > 1)
    return refuse("oneDNN is faster on dilated rows");
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  return offer<BlockKernel>(problem, Parts{{}, {problem, 0}, {}});
}

Offer depthwise_block(const Problem& problem) {
  const auto& op = problem.as<ir::DepthwiseBlock>();
  std::vector<ir::TensorType> types;
  for (const Layout& input : problem.inputs) types.push_back({input.type, input.shape});
  const Layout& output = problem.outputs[0];
  const std::vector<ir::BlockStage> stages = stages_of(op, types, {output.type, output.shape});

  std::vector<Part> list;
  Layout image = problem.inputs[0];
  for (const ir::BlockStage& stage : stages) {
    const Layout result =
        &stage == &stages.back() ? output : Layout::dense(stage.result.type, stage.result.shape);
    list.push_back({{stage.op, stage.inputs_from(problem.inputs, image), {result}, problem.target},
                    stage.offset});
    if (std::string why = refusal(list.back().convolution); !why.empty())
      return refuse(std::move(why));
    image = result;
  }
  Parts parts{{}, list[op.counts[0] > 0 ? 1 : 0], {}};
  if (op.counts[0] > 0) parts.expand = list.front();
  if (op.counts[2] > 0) parts.project = list.back();
  return offer<BlockKernel>(problem, parts);
}

}  // namespace tenon::kernels::simd
