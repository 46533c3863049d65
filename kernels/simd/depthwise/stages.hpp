#pragma once

#include "kernels/simd/depthwise/line.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/right_panels.hpp"

// The convolutions of a depthwise block, each of which makes a few rows of its result at a time.
// Rows and pixels are counted through the whole batch.
namespace tenon::kernels::simd {

/// The latest rows of a channels-last image. With a slot for each row, it is the whole image.
struct Ring {
  float* data;
  int64_t slots;
  int64_t row_floats;

  float* row(int64_t index) const {
    return data + ((index < slots ? index : index % slots) * row_floats);
  }
};

class Stage {
 public:
  /// What the block's kernel has to ask for on its behalf.
  std::vector<Packing> packings() const;
  std::vector<size_t> overwritable() const;
  size_t workspace_bytes() const { return workspace_bytes_; }

 protected:
  /// Input i of the convolution, apart from its image, is input `offset + i` of the block.
  Stage(const Problem& convolution, size_t offset, Extent tile);

  /// Calls `make(result, affine)` for a part of the result, and applies the rest of the epilogue.
  /// `to` is where the part's first pixel goes, or null for its place in the block's output.
  template <class Make>
  void produce(const Arguments& block, int64_t pixel, int64_t channel, Extent extent, float* to,
               const Make& make) const;
  Arguments own_arguments(const Arguments& block) const {
    return {block.inputs.subspan(offset_), block.outputs, block.scratchpad, 1};
  }

  int64_t channels_;
  std::vector<Packing> weights_packings_;
  size_t workspace_bytes_;

 private:
  size_t offset_;
  Epilogue epilogue_;
  size_t tile_offset_;
};

/// A 1x1 convolution. In `run`, the scratchpad is the thread's workspace.
class PointwiseStage : public Stage {
 public:
  PointwiseStage(const Problem& convolution, size_t offset);
  void run(const Arguments& block, Range pixels, const float* from, float* to) const;

 private:
  Gemm gemm_;
  int64_t depth_;
  std::unique_ptr<RightPanels> panels_;
};

/// Makes the f32 image of a depthwise convolution from codes, or from channels that each serve
/// several of the result's.
class WideningStage {
 public:
  static constexpr int64_t most_copies = 8;

  explicit WideningStage(const Problem& convolution);
  size_t workspace_bytes() const { return copies_ > 1 ? (row_size_ + widest) * sizeof(float) : 0; }
  /// `to` needs room for `widest` floats more than the row.
  void run(const Arguments& block, int64_t row, float* to) const;

 private:
  int64_t row_size_;
  int64_t copies_;
  float zero_point_;
  TileTransfer load_;
  TileFunction subtract_;
};

class DepthwiseStage : public Stage {
 public:
  DepthwiseStage(const Problem& convolution, size_t offset);
  void run(const Arguments& block, int64_t row, const Ring& from, float* to) const;

  const WindowAxis& height() const { return axes_[1]; }
  const WindowAxis& width() const { return axes_[2]; }
  int64_t channels() const { return channels_; }

 private:
  WindowAxes axes_;
  DepthwiseFunction convolve_;
  size_t rows_offset_;  ///< Of a list of rows in the workspace.
};

}  // namespace tenon::kernels::simd
