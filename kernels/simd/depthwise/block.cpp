// Depthwise convolutions, alone or between 1x1 convolutions. Each thread takes a run of the
// result's rows and works down it in bands, so that the images between the stages never leave its
// cache.

#include "backend/block_stages.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/raw_sums.hpp"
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
  bool widens = false;
};

class BlockKernel final : public Kernel {
 public:
  BlockKernel(const Problem& problem, const Parts& parts)
      : depthwise_(parts.depthwise.convolution, parts.depthwise.offset),
        batch_(problem.inputs[0].shape[0]),
        input_channels_(problem.inputs[0].shape.back()),
        band_(parts.widens ? 1
                           : std::min(ceil_div(8 * gemm_rows, width().output), height().output)),
        slots_(((band_ - 1) * height().stride) + reach()) {
    traits_.implementation = cat("simd:depthwise:", problem.target.isa);
    size_t workspace = 0;
    const auto add = [&](const Stage& stage) {
      std::ranges::copy(stage.packings(), std::back_inserter(traits_.packings));
      workspace = std::max(workspace, stage.workspace_bytes());
    };
    if (parts.expand) add(expand_.emplace(parts.expand->convolution, parts.expand->offset));
    if (parts.widens) workspace = widen_.emplace(problem).workspace_bytes();
    add(depthwise_);
    if (parts.project) add(project_.emplace(parts.project->convolution, parts.project->offset));
    traits_.overwritable = project_ ? project_->overwritable() : depthwise_.overwritable();

    const size_t pixel_bytes = depthwise_.channels() * sizeof(float);
    reserve_scratch(workspace);
    expanded_ = reserve_scratch(makes_image() ? slots_ * image_row_floats() * sizeof(float) : 0);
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

  bool makes_image() const { return expand_ || widen_; }
  int64_t image_row_floats() const {
    const int64_t floats = width().input * depthwise_.channels();
    return widen_ ? round_up(floats + widest, widest) : floats;
  }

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
    if (widen_) {
      for (int64_t row = rows.begin; row < rows.end; ++row)
        widen_->run(arguments, row, ring.row(row));
      return;
    }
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
    const Ring image{makes_image() ? buffer(expanded_) : static_cast<float*>(arguments.inputs[0]),
                     makes_image() ? slots_ : batch_ * height().input, image_row_floats()};
    const Ring filtered{buffer(filtered_), band_, width().output * depthwise_.channels()};
    int64_t expanded = 0;
    for (Range band{rows.begin, 0}; band.begin < rows.end; band.begin = band.end) {
      band.end =
          std::min({band.begin + band_, rows.end, round_up(band.begin + 1, height().output)});
      if (makes_image()) {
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
  std::optional<WideningStage> widen_;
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

bool has_floats(const Problem& convolution) {
  return convolution.inputs[0].type == DataType::f32 && convolution.inputs[1].type == DataType::f32;
}

std::string refusal(const Problem& convolution) {
  const Layout& image = convolution.inputs[0];
  if (!image.is_dense() || image.rank() > 4)
    return "its image is not dense, channels-last and of up to two axes";
  return Epilogue::refusal(convolution);
}

// Bytes are multiplied as f32, which holds every sum of this many of their products.
constexpr int64_t most_exact_taps = (1 << 24) / (255 * 128);

}  // namespace

Offer depthwise(const Problem& problem) {
  const auto& op = problem.as<ir::Convolution>();
  const int64_t copies = problem.outputs[0].shape.back() / op.groups;
  if (problem.inputs[0].shape.back() != op.groups)
    return refuse("its groups are not single channels");
  if (copies > (op.groups > 1 ? WideningStage::most_copies : 1))
    return refuse("its channels each serve enough others for a matrix product");
  const bool bytes = multiplies_bytes(problem);
  if (!bytes && !has_floats(problem)) return refuse("it multiplies neither f32 nor bytes");
  if (bytes && element_count(slice(problem.inputs[1].shape, 0, -2)) > most_exact_taps)
    return refuse("f32 cannot hold its sums exactly");
  if (copies == 1 && bytes && problem.target.isa >= Isa::avx512_vnni && !gives_raw_sums(problem))
    return refuse("with VNNI, oneDNN multiplies the bytes as they are");
  if (copies == 1 && !bytes && op.window.dilations.size() > 1 && op.window.dilations.back() > 1)
    return refuse("oneDNN is faster on dilated rows");
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  return offer<BlockKernel>(problem, Parts{{}, {problem, 0}, {}, bytes || copies > 1});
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
    if (!has_floats(list.back().convolution)) return refuse("its image or weights are not f32");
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
