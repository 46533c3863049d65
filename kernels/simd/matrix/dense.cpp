// Matmuls and convolutions with plain weights, as products for the micro-kernel.

#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/product.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

Gemm gemm_of(const Problem& problem) {
  return gemm_for(problem.target.isa, problem.inputs[0].type);
}

std::string refusal(const Problem& problem) {
  const DataType type = problem.inputs[0].type;
  if (problem.inputs[1].type != type || gemm_of(problem).multiply == nullptr)
    return cat("it cannot multiply ", type, " by ", problem.inputs[1].type);
  if (type == f32 && problem.target.fpmath != FpMath::strict && has_matrix_units())
    return "oneDNN may lower the precision, and use the matrix units";
  if (type != f32 && has_matrix_units()) return "oneDNN uses the matrix units";
  return problem.constant[1] ? "" : "its weights would be packed on each call";
}

int64_t words_in(DataType type, int64_t elements) {
  return ceil_div(elements * bits_of(type), 8 * word_bytes);
}

}  // namespace

Offer matmul(const Problem& problem) {
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  const Layout& weights = problem.inputs[1];
  const Layout& output = problem.outputs[0];
  const int64_t depth = weights.shape.end()[-2];
  const Dims right_batch = slice(weights.shape, 0, -2);
  Product product{.name = "matmul",
                  .gemm = gemm_of(problem),
                  .left = {},
                  .right = packed_panels({weights}, gemm_of(problem), problem.target),
                  .rows = output.shape.end()[-2],
                  .depth = words_in(weights.type, depth),
                  .columns = output.shape.back(),
                  .batch = slice(output.shape, 0, -2),
                  .right_strides = broadcast_strides(right_batch, dense_strides(right_batch),
                                                     output.rank() - 2)};

  Layout left = problem.inputs[0];
  if (depth > 1 && left.strides.back() != 1)
    product.packings = {copy_packing(problem, 0, left = Layout::dense(left.type, left.shape))};
  left = {left.type, joined(product.batch, {product.rows, depth}),
          broadcast_strides(left.shape, left.strides, output.rank())};
  // Batch axes that share the weights are just more rows.
  while (!product.batch.empty() && product.right_strides.back() == 0) {
    const Dims shape =
        joined(slice(product.batch, 0, -1), {product.batch.back() * product.rows, depth});
    const std::optional<Dims> strides = reshaped_strides(left.shape, left.strides, shape);
    if (!strides) break;
    left = {left.type, shape, *strides};
    product.rows *= product.batch.back();
    product.batch.pop_back();
    product.right_strides.pop_back();
  }
  product.left = matrix_rows(left);
  return product_kernel(problem, std::move(product));
}

Offer convolution(const Problem& problem) {
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  const auto& op = problem.as<ir::Convolution>();
  const Layout& image = problem.inputs[0];
  const Layout& given = problem.inputs[1];
  if (!image.is_dense() || image.rank() > 5)
    return refuse("its image is not dense, channels-last and of up to three axes");
  const int64_t channels = given.shape.end()[-2];
  const int64_t taps = element_count(slice(given.shape, 0, -2));
  const int64_t columns = given.shape.back() / op.groups;
  const int64_t rows = problem.outputs[0].elements() / given.shape.back();
  const bool pointwise = taps == 1 && std::ranges::max(op.window.strides) == 1 &&
                         image.elements() == rows * image.shape.back();
  if (op.groups > 1 && columns < gemm_of(problem).lanes)
    return refuse("its groups are narrower than a vector");
  // Gathering windows costs a tenth of the time, which prefetching wins back only on small images.
  if (taps > 1 && rows > 16 * gemm_rows) return refuse("oneDNN reads its windows in place");

  Layout weights{given.type, joined({op.groups}, given.shape),
                 joined({columns * given.strides.back()}, given.strides)};
  weights.shape.back() = columns;
  return product_kernel(
      problem,
      {.name = "convolution",
       .gemm = gemm_of(problem),
       .left = pointwise ? matrix_rows({image.type,
                                        {op.groups, rows, channels},
                                        {channels, image.shape.back(), 1}})
                         : window_rows(problem, {}),
       .right = packed_panels({weights, given.rank() - 1}, gemm_of(problem), problem.target),
       .rows = rows,
       .depth = words_in(given.type, taps * channels),
       .columns = columns,
       .batch = {op.groups},
       .right_strides = {1},
       .side_by_side = true});
}

}  // namespace tenon::kernels::simd
