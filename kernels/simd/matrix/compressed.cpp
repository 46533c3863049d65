// Matmuls of f32 by 4-bit or 8-bit weights.

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/compressed_weights.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/product.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

// Bound by the speed of memory, so it never writes a weight back as a float.
class FewRowsKernel final : public Kernel {
 public:
  FewRowsKernel(const Problem& problem, const Gemm& gemm)
      : weights_(problem, gemm.panel_width),
        loops_(compressed_loops(problem.target.isa, weights_.bits)),
        epilogue_(problem, gemm.panel_width),
        left_(problem.inputs[0]),
        row_shape_(slice(left_.shape, 0, -1)),
        rows_(element_count(row_shape_)),
        columns_(problem.outputs[0].shape.back()),
        padded_depth_(weights_.groups * weights_.group_words * weights_.codes_per_word()),
        parts_(worth_threads(static_cast<double>(rows_ * padded_depth_ * columns_) / 4)
                   ? std::min<int64_t>(problem.target.threads, weights_.panels)
                   : 1) {
    traits_.implementation = cat("simd:compressed_rows:", problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = weights_.packings(problem);
    traits_.packings.insert(traits_.packings.end(), epilogue_.packings().begin(),
                            epilogue_.packings().end());
    reserve_scratch(epilogue_.workspace_bytes());
    values_ = reserve_scratch(rows_ * padded_depth_ * sizeof(float));
    group_sums_ = reserve_scratch(rows_ * weights_.groups * sizeof(float));
    tile_ = reserve_scratch(most_prepared_rows * weights_.width * sizeof(float));
    part_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(part_bytes_ * (parts_ - 1));
  }

  void run(const Arguments& arguments) const override {
    parallel_for(arguments.threads, parts_, [&](int64_t part, int /*thread*/) {
      std::byte* workspace = arguments.scratchpad + (part * part_bytes_);
      const PreparedRows all{reinterpret_cast<float*>(workspace + values_),
                             reinterpret_cast<float*>(workspace + group_sums_), rows_};
      for (int64_t row = 0; row < rows_; ++row)
        loops_.prepare(weights_.panel(arguments, 0),
                       arguments.input<float>(0) + offset_of(row, row_shape_, left_.strides),
                       left_.shape.back(), all, row);
      for (int64_t panel = weights_.panels * part / parts_;
           panel < weights_.panels * (part + 1) / parts_; ++panel)
        for (int64_t row = 0; row < rows_; row += most_prepared_rows)
          run_block(arguments, all, panel, row, workspace);
    });
  }

 private:
  void run_block(const Arguments& arguments, const PreparedRows& all, int64_t panel, int64_t row,
                 std::byte* workspace) const {
    const int64_t column = panel * weights_.width;
    const Extent extent{std::min(most_prepared_rows, rows_ - row),
                        std::min(weights_.width, columns_ - column)};
    const Tile sums{reinterpret_cast<float*>(workspace + tile_), weights_.width};
    loops_.multiply(
        weights_.panel(arguments, panel),
        {all.values + (row * padded_depth_), all.group_sums + (row * weights_.groups), extent.rows},
        sums.data);
    const Tile result = epilogue_.destination(arguments, row, column, sums.data);
    for (int64_t i = 0; i < extent.rows; ++i)
      loops_.finish_row(sums.row(i), epilogue_.affine(arguments, row + i, column), result.row(i),
                        extent.columns);
    epilogue_.finish(arguments, row, column, extent, sums.data, workspace);
  }

  CompressedWeights weights_;
  CompressedLoops loops_;
  Epilogue epilogue_;
  Layout left_;
  Dims row_shape_;
  int64_t rows_;
  int64_t columns_;
  int64_t padded_depth_;
  int64_t parts_;
  // Offsets within a part of the scratchpad.
  size_t values_;
  size_t group_sums_;
  size_t tile_;
  size_t part_bytes_;
};

std::string refusal(const Problem& problem) {
  const DataType codes = problem.inputs[1].type;
  if (problem.inputs[0].type != f32 || (codes != s8 && codes != u8 && bits_of(codes) != 4))
    return cat("it cannot multiply ", problem.inputs[0].type, " by ", codes);
  for (const size_t input : {2, 3})
    if (load_function(problem.target.isa, problem.inputs[input].type) == nullptr)
      return cat("it cannot read ", problem.inputs[input].type);
  return Epilogue::refusal(problem);
}

}  // namespace

Offer compressed_rows(const Problem& problem) {
  for (std::string why : {refusal(problem), CompressedWeights::refusal(problem)})
    if (!why.empty()) return refuse(std::move(why));
  const Layout& left = problem.inputs[0];
  if (left.shape.back() > 1 && left.strides.back() != 1)
    return refuse("its rows are not contiguous");
  if (left.elements() / left.shape.back() > 4 * most_prepared_rows)
    return refuse("it has rows enough to pay for expanding the weights");
  return offer<FewRowsKernel>(problem, gemm_for(problem.target.isa, f32));
}

Offer compressed_matmul(const Problem& problem) {
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  const Gemm gemm = gemm_for(problem.target.isa, f32);
  const bool packs = CompressedWeights::refusal(problem).empty();
  return product_kernel(
      problem, matmul_product(problem, "compressed_matmul", gemm,
                              (packs ? expanded_panels : dequantized_panels)(problem, gemm)));
}

}  // namespace tenon::kernels::simd
