// Matmuls of f32 by 4-bit or 8-bit weights.

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/compressed_weights.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/product.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

// Never writes a weight back as a float: for few rows, which are bound by the speed of memory, and
// for rows that are rounded to bytes.
class RowsKernel final : public Kernel {
 public:
  RowsKernel(const Problem& problem, const RowLoops& loops)
      : gemm_(gemm_for(problem.target.isa, f32)),
        weights_(problem, gemm_.panel_width),
        loops_(loops),
        epilogue_(problem, gemm_.panel_width),
        left_(problem.inputs[0]),
        row_shape_(slice(left_.shape, 0, -1)),
        rows_(element_count(row_shape_)),
        columns_(problem.outputs[0].shape.back()),
        // An odd number of lines, so that the rows fall into different sets of the cache.
        row_bytes_((ceil_div(weights_.groups * weights_.group_words * weights_.codes_per_word() *
                                 loops.value_bytes,
                             alignment) |
                    1U) *
                   alignment),
        block_rows_(
            round_up(ceil_div(rows_, ceil_div(rows_ * row_bytes_, l2_cache_bytes() * 3 / 5)),
                     loops.most_rows)),
        parts_(worth_threads(static_cast<double>(left_.elements() * columns_) / 4)
                   ? std::min<int64_t>(problem.target.threads, weights_.panels)
                   : 1) {
    traits_.implementation =
        cat(loops.value_bytes == 1 ? "simd:quantized_rows:" : "simd:compressed_rows:",
            problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = weights_.packings(problem);
    traits_.packings.append_range(epilogue_.packings());
    reserve_scratch(epilogue_.workspace_bytes());
    tile_ = reserve_scratch(tile_rows() * weights_.width * sizeof(float));
    part_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(part_bytes_ * (parts_ - 1));
    values_ = reserve_scratch(rows_ * row_bytes_);
    groups_ = reserve_scratch(rows_ * weights_.groups * sizeof(PreparedRows::Group));
  }

  void run(const Arguments& arguments) const override {
    const PreparedRows all{arguments.scratchpad + values_,
                           reinterpret_cast<PreparedRows::Group*>(arguments.scratchpad + groups_),
                           row_bytes_, weights_.groups};
    parallel_for(worth_threads(static_cast<double>(left_.elements())) ? arguments.threads : 1,
                 rows_, [&](int64_t row, int /*thread*/) {
                   loops_.prepare(
                       weights_.panel(arguments, 0),
                       arguments.input<float>(0) + offset_of(row, row_shape_, left_.strides),
                       left_.shape.back(), all, row);
                 });
    parallel_for(arguments.threads, parts_, [&](int64_t part, int /*thread*/) {
      for (int64_t row = 0; row < rows_; row += block_rows_) {
        for (int64_t panel = weights_.panels * part / parts_;
             panel < weights_.panels * (part + 1) / parts_; ++panel)
          run_block(arguments, all, panel, {row, std::min(row + block_rows_, rows_)},
                    arguments.scratchpad + (part * part_bytes_));
      }
    });
  }

 private:
  int64_t tile_rows() const { return 4 * loops_.most_rows; }

  void run_block(const Arguments& arguments, const PreparedRows& all, int64_t panel, Range rows,
                 std::byte* workspace) const {
    const int64_t column = panel * weights_.width;
    const Tile sums{reinterpret_cast<float*>(workspace + tile_), weights_.width};
    for (int64_t row = rows.begin; row < rows.end; row += tile_rows()) {
      const Extent extent{std::min(tile_rows(), rows.end - row),
                          std::min(weights_.width, columns_ - column)};
      for (int64_t i = 0; i < extent.rows; i += loops_.most_rows)
        loops_.multiply(weights_.panel(arguments, panel), all.from(row + i),
                        std::min(loops_.most_rows, extent.rows - i), sums.row(i));
      epilogue_.apply(gemm_, arguments, row, column, extent, sums.data, workspace);
    }
  }

  Gemm gemm_;
  CompressedWeights weights_;
  RowLoops loops_;
  Epilogue epilogue_;
  Layout left_;
  Dims row_shape_;
  int64_t rows_;
  int64_t columns_;
  int64_t row_bytes_;
  int64_t block_rows_;  // These stay in the L2 cache while the weights stream past.
  int64_t parts_;
  // Offsets in the scratchpad.
  size_t tile_;
  size_t part_bytes_;
  size_t values_;
  size_t groups_;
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

Offer rows_kernel(const Problem& problem, const RowLoops& loops) {
  for (std::string why : {refusal(problem), CompressedWeights::refusal(problem)})
    if (!why.empty()) return refuse(std::move(why));
  const Layout& left = problem.inputs[0];
  if (left.shape.back() > 1 && left.strides.back() != 1)
    return refuse("its rows are not contiguous");
  return offer<RowsKernel>(problem, loops);
}

int64_t rows_of(const Problem& problem) {
  return problem.inputs[0].elements() / problem.inputs[0].shape.back();
}

}  // namespace

Offer quantized_rows(const Problem& problem) {
  if (!problem.target.int8_activations) return refuse("int8_activations is off");
  if (rows_of(problem) == 1) return refuse("one row is bound by memory in f32 too");
  if (problem.inputs[0].shape.back() > 65536) return refuse("its sums could overflow");
  const RowLoops loops = quantized_row_loops(problem.target.isa, bits_of(problem.inputs[1].type));
  if (loops.multiply == nullptr) return refuse("it needs VNNI, or AVX2 and 4-bit weights");
  return rows_kernel(problem, loops);
}

Offer compressed_rows(const Problem& problem) {
  if (rows_of(problem) > 16) return refuse("it has rows enough to pay for expanding the weights");
  return rows_kernel(problem, float_row_loops(problem.target.isa, bits_of(problem.inputs[1].type)));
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
