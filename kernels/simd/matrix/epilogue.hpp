#pragma once

#include <optional>
#include <vector>

#include "kernels/simd/matrix/gemm.hpp"
#include "kernels/simd/runner.hpp"

namespace tenon::kernels::simd {

/// An op's epilogue, for a kernel that makes its result in blocks of rows of the last axis. The
/// first steps become an Affine, for the kernel to apply in registers. If nothing else is left to
/// do, the kernel stores straight to the output. Otherwise it stores to a tile, and calls `finish`.
class Epilogue {
 public:
  /// Why the op's epilogue cannot be run, or nothing.
  static std::string refusal(const Problem& problem);

  /// The kernel's tiles have at most `tile_columns`, and rows that far apart.
  /// A kernel that `activates` applies `activation()` after the Affine.
  Epilogue(const Problem& problem, int64_t tile_columns, bool activates = false);

  /// For the kernel's traits.
  const std::vector<Packing>& packings() const { return packings_; }
  std::vector<size_t> overwritable() const;
  size_t workspace_bytes() const { return rest_ ? rest_->workspace_bytes() : 0; }

  bool is_direct() const { return !rest_; }
  /// Where the block that starts here goes: into the output if that is direct, else into `tile`.
  Tile destination(const Arguments& arguments, int64_t row, int64_t column, float* tile) const {
    if (rest_) return {tile, tile_columns_};
    return {arguments.output<float>() + (row * output_stride_) + column, output_stride_};
  }
  Affine affine(const Arguments& arguments, int64_t row, int64_t column) const;
  Activation activation() const { return activation_; }
  void finish(const Arguments& arguments, int64_t row, int64_t column, Extent extent,
              const float* tile, std::byte* workspace) const {
    if (rest_) rest_->run(arguments, row, column, extent, workspace, tile);
  }

  /// All of the epilogue, for a tile of plain sums, which it may overwrite.
  void apply(const Gemm& gemm, const Arguments& arguments, int64_t row, int64_t column,
             Extent extent, float* tile, std::byte* workspace) const {
    gemm.finish({tile, tile_columns_}, affine(arguments, row, column),
                destination(arguments, row, column, tile), extent);
    finish(arguments, row, column, extent, tile, workspace);
  }

 private:
  class Reader;

  std::optional<size_t> scale_;
  std::optional<size_t> bias_;
  std::optional<size_t> addend_;
  int64_t addend_stride_ = 0;
  Affine bounds_;
  Activation activation_ = nullptr;
  std::vector<Packing> packings_;
  int64_t tile_columns_;
  int64_t output_stride_ = 0;
  std::optional<Runner> rest_;
};

}  // namespace tenon::kernels::simd
