// Matmuls of a few rows by weights that may change between calls, and so are read where they lie.

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/left_rows.hpp"
#include "kernels/simd/matrix/unpacked_product.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

constexpr int64_t most_rows = 16;

std::optional<Dims> strides_as_matrix(const Layout& tensor) {
  const int64_t columns = tensor.shape.back();
  return reshaped_strides(tensor.shape, tensor.strides, {tensor.elements() / columns, columns});
}

class FewRowsKernel final : public Kernel {
 public:
  FewRowsKernel(const Problem& problem, int64_t left_stride)
      : gemm_(gemm_for(problem.target.isa, f32)),
        depth_(problem.inputs[0].shape.back()),
        rows_(problem.inputs[0].elements() / depth_),
        columns_(problem.outputs[0].shape.back()),
        left_stride_(left_stride),
        depth_stride_(problem.inputs[1].strides.end()[-2]),
        column_stride_(problem.inputs[1].strides.back()),
        multiply_(unpacked_function(problem.target.isa, f32, contiguous())),
        threads_(worth_threads(static_cast<double>(depth_ * columns_)) ? problem.target.threads
                                                                       : 1),
        tile_columns_(even_tile_columns()),
        epilogue_(problem, tile_columns_) {
    traits_.implementation = cat("simd:few_rows:", problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = epilogue_.packings();
    reserve_scratch(epilogue_.workspace_bytes());
    tile_ = reserve_scratch(rows_ * tile_columns_ * sizeof(float));
    reserve_scratch(threads_ > 1 ? prefetch_reach_bytes : 0);
    thread_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(thread_bytes_ * (threads_ - 1));
  }

  void run(const Arguments& arguments) const override {
    parallel_for(std::min(threads_, arguments.threads), ceil_div(columns_, tile_columns_),
                 [&](int64_t tile, int thread) {
                   run_tile(arguments, tile * tile_columns_,
                            arguments.scratchpad + (thread * thread_bytes_));
                 });
  }

 private:
  Contiguous contiguous() const {
    return depth_stride_ == 1 ? Contiguous::depth : Contiguous::columns;
  }

  // Blocks are long on the contiguous axis, and short on the other, so that they stay in the cache
  // for all the rows.
  int64_t even_tile_columns() const {
    const int64_t most = contiguous() == Contiguous::depth ? widest : 2048;
    return round_up(ceil_div(columns_, round_up(ceil_div(columns_, most), threads_)), widest);
  }
  int64_t block_depth() const { return contiguous() == Contiguous::depth ? depth_ : 16; }

  void run_tile(const Arguments& arguments, int64_t column, std::byte* workspace) const {
    const Tile sums{reinterpret_cast<float*>(workspace + tile_), tile_columns_};
    const Extent extent{rows_, std::min(tile_columns_, columns_ - column)};
    const float* weights = arguments.input<float>(1) + (column * column_stride_);
    for (int64_t at = 0; at < depth_; at += block_depth())
      multiply_({.left = {static_cast<float*>(arguments.inputs[0]) + at, left_stride_},
                 .right = reinterpret_cast<const std::byte*>(weights + (at * depth_stride_)),
                 .stride = contiguous() == Contiguous::depth ? column_stride_ : depth_stride_,
                 .depth = std::min(block_depth(), depth_ - at),
                 .extent = extent,
                 .result = sums,
                 .adds = at > 0});
    epilogue_.apply(gemm_, arguments, 0, column, extent, sums.data, workspace);
  }

  Gemm gemm_;
  int64_t depth_;
  int64_t rows_;
  int64_t columns_;
  int64_t left_stride_;
  int64_t depth_stride_;
  int64_t column_stride_;
  UnpackedFunction multiply_;
  int threads_;
  int64_t tile_columns_;
  Epilogue epilogue_;
  size_t tile_;  // Within a thread's part of the scratchpad.
  size_t thread_bytes_;
};

}  // namespace

Offer few_rows(const Problem& problem) {
  const Layout& left = problem.inputs[0];
  const Layout& weights = problem.inputs[1];
  if (problem.constant[1]) return refuse("its weights can be packed once");
  if (left.type != f32 || weights.type != f32)
    return refuse(cat("it cannot multiply ", left.type, " by ", weights.type));
  if (element_count(slice(weights.shape, 0, -2)) > 1) return refuse("its weights have a batch");
  // Wider vectors leave fewer rows bound by the speed of memory.
  const int64_t depth = left.shape.back();
  if (left.elements() / depth > (problem.target.isa < Isa::avx512 ? most_rows : 4))
    return refuse("it has too many rows");
  const std::optional<Dims> strides = strides_as_matrix(left);
  if (!strides || (depth > 1 && strides->back() != 1))
    return refuse("its rows are not contiguous and evenly spaced");
  if (weights.strides.back() != 1 && weights.strides.end()[-2] != 1)
    return refuse("its weights have no contiguous axis");
  if (std::string why = Epilogue::refusal(problem); !why.empty()) return refuse(std::move(why));
  return offer<FewRowsKernel>(problem, strides->front());
}

}  // namespace tenon::kernels::simd
