#include "kernels/simd/depthwise/stages.hpp"

#include <bit>
#include <utility>

#include "backend/buffer.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

// Few enough that they stay in the L1 cache while the panels pass.
constexpr int64_t most_pixels = 10 * gemm_rows;

// Panels of nearly equal width, as a last one of a single vector would be slow.
Gemm gemm_of(const Problem& problem) {
  Gemm gemm = gemm_for(problem.target.isa, DataType::f32);
  const int64_t columns = problem.outputs[0].shape.back();
  gemm.panel_width = round_up(ceil_div(columns, ceil_div(columns, gemm.panel_width)), gemm.lanes);
  return gemm;
}

}  // namespace

Stage::Stage(const Problem& convolution, size_t offset, Extent tile)
    : channels_(convolution.outputs[0].shape.back()),
      offset_(offset),
      epilogue_(convolution, tile.columns),
      tile_offset_(aligned(epilogue_.workspace_bytes())) {
  workspace_bytes_ =
      tile_offset_ + aligned(epilogue_.is_direct() ? 0 : tile.rows * tile.columns * sizeof(float));
}

std::vector<Packing> Stage::packings() const {
  std::vector<Packing> all = weights_packings_;
  all.append_range(epilogue_.packings());
  for (Packing& packing : all) packing.input += offset_;
  return all;
}

std::vector<size_t> Stage::overwritable() const {
  std::vector<size_t> inputs = epilogue_.overwritable();
  for (size_t& input : inputs) input += offset_;
  return inputs;
}

template <class Make>
void Stage::produce(const Arguments& block, int64_t pixel, int64_t channel, Extent extent,
                    float* to, const Make& make) const {
  Arguments arguments = own_arguments(block);
  // The epilogue addresses a whole image, so it is told where that would start.
  void* const origin =
      std::bit_cast<void*>(std::bit_cast<uintptr_t>(to) - (pixel * channels_ * sizeof(float)));
  if (to != nullptr) arguments.outputs = {&origin, 1};
  auto* const tile = reinterpret_cast<float*>(block.scratchpad + tile_offset_);
  make(to != nullptr && epilogue_.is_direct()
           ? Tile{to + channel, channels_}
           : epilogue_.destination(arguments, pixel, channel, tile),
       epilogue_.affine(arguments, pixel, channel));
  epilogue_.finish(arguments, pixel, channel, extent, tile, block.scratchpad);
}

PointwiseStage::PointwiseStage(const Problem& convolution, size_t offset)
    : Stage(convolution, offset, {most_pixels, gemm_of(convolution).panel_width}),
      gemm_(gemm_of(convolution)),
      depth_(convolution.inputs[0].shape.back()),
      panels_(packed_panels({convolution.inputs[1], 3}, gemm_, convolution.target)) {
  weights_packings_ = panels_->packings();
}

void PointwiseStage::run(const Arguments& block, Range pixels, const float* from, float* to) const {
  for (int64_t done = 0; done < pixels.size(); done += most_pixels) {
    const Words left{reinterpret_cast<const std::byte*>(from + (done * depth_)),
                     depth_ * word_bytes};
    for (int64_t panel = 0; panel * gemm_.panel_width < channels_; ++panel) {
      const int64_t channel = panel * gemm_.panel_width;
      const Extent extent{std::min(most_pixels, pixels.size() - done),
                          std::min(gemm_.panel_width, channels_ - channel)};
      const Words right =
          panels_->fetch(own_arguments(block), 0, panel, {0, depth_}, nullptr).words;
      produce(block, pixels.begin + done, channel, extent,
              to == nullptr ? nullptr : to + (done * channels_),
              [&](const Tile& result, const Affine& affine) {
                gemm_.multiply({left, right, depth_, extent, result, affine});
              });
    }
  }
}

WideningStage::WideningStage(const Problem& convolution)
    : row_size_(convolution.inputs[0].shape.end()[-2] * convolution.inputs[0].shape.back()),
      copies_(convolution.outputs[0].shape.back() / convolution.inputs[0].shape.back()),
      zero_point_(static_cast<float>(convolution.as<ir::Convolution>().zero_point)),
      load_(load_function(convolution.target.isa, convolution.inputs[0].type)),
      subtract_(pointwise_function(convolution.target.isa, ir::Fn::sub)) {}

void WideningStage::run(const Arguments& block, int64_t row, float* to) const {
  const Tile line{copies_ > 1 ? reinterpret_cast<float*>(block.scratchpad) : to, 0};
  load_(line, {block.inputs[0], row * row_size_, 0, 1}, {1, row_size_});
  if (zero_point_ != 0) {
    alignas(alignment) std::array<float, widest> zeros{};
    zeros.fill(zero_point_);
    subtract_(std::array{line, line, Tile{zeros.data(), 0, 0}}.data(), {1, row_size_});
  }
  if (copies_ == 1) return;
  // A fixed count makes whole vectors, and the next channel overwrites what is too much.
  for (const float value : std::span(line.data, row_size_))
    std::fill_n(std::exchange(to, to + copies_), most_copies, value);
}

DepthwiseStage::DepthwiseStage(const Problem& convolution, size_t offset)
    : Stage(convolution, offset,
            {convolution.outputs[0].shape.end()[-2], convolution.outputs[0].shape.back()}),
      axes_(window_axes(convolution.as<ir::Convolution>().window,
                        slice(convolution.inputs[1].shape, 0, -2), convolution.inputs[0],
                        convolution.outputs[0])),
      convolve_(depthwise_function(convolution.target.isa, width())),
      rows_offset_(workspace_bytes_) {
  workspace_bytes_ += height().kernel * sizeof(float*);
  const Layout weights = Layout::dense(DataType::f32, convolution.inputs[1].shape);
  if (!convolution.inputs[1].same_as(weights))
    weights_packings_ = {copy_packing(convolution, 1, weights)};
}

void DepthwiseStage::run(const Arguments& block, int64_t row, const Ring& from, float* to) const {
  const WindowAxis::Taps taps = height().taps_at(row % height().output);
  const int64_t top = (row / height().output * height().input) + taps.position;
  const std::span rows(reinterpret_cast<const float**>(block.scratchpad + rows_offset_),
                       taps.count());
  for (int64_t i = 0; i < taps.count(); ++i) rows[i] = from.row(top + (i * height().dilation));
  const float* weights =
      own_arguments(block).input<float>(1) + (taps.begin * width().kernel * channels_);
  produce(block, row * width().output, 0, {width().output, channels_}, to,
          [&](const Tile& result, const Affine& affine) {
            convolve_({width(), channels_, rows, weights, result, affine});
          });
}

}  // namespace tenon::kernels::simd
