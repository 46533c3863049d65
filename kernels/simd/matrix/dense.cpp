// Matmuls and convolutions with plain weights, as products for the micro-kernel.

#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/raw_sums.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/one_row.hpp"
#include "kernels/simd/matrix/wide_sums.hpp"
#include "kernels/simd/matrix/widening.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

bool has_integers(const Problem& problem) {
  return problem.inputs[0].type == u8 || problem.inputs[0].type == s8;
}
bool has_shorts(const Problem& problem) { return problem.inputs[0].type == s16; }
Gemm gemm_of(const Problem& problem) {
  if (has_shorts(problem)) return wide_gemm_for(problem.target.isa);
  return gemm_for(problem.target.isa, has_integers(problem) ? u8 : problem.inputs[0].type);
}
int32_t unsigned_zero(const Problem& problem, int64_t zero_point) {
  return static_cast<int32_t>(zero_point) + (problem.inputs[0].type == s8 ? 128 : 0);
}

// Whether there is no other choice: oneDNN has no s16, may round raw sums, and without VNNI
// saturates its sums of bytes.
bool is_needed(const Problem& problem) {
  return has_shorts(problem) || gives_raw_sums(problem) ||
         (has_integers(problem) && problem.target.isa < Isa::avx512_vnni);
}

bool packs_beforehand(const Problem& problem) {
  return problem.constant[1] || has_integers(problem) || has_shorts(problem);
}

std::unique_ptr<RightPanels> panels_of(const Problem& problem, const Weights& weights) {
  return packs_beforehand(problem)
             ? packed_panels(weights, gemm_of(problem), problem.target)
             : streamed_panels(weights.layout, gemm_of(problem), problem.target, true);
}

std::string refusal(const Problem& problem) {
  const DataType type = problem.inputs[0].type;
  if (problem.inputs[1].type != (has_integers(problem) ? s8 : type) ||
      gemm_of(problem).multiply == nullptr)
    return cat("it cannot multiply ", type, " by ", problem.inputs[1].type);
  if (type == f32 && problem.target.fpmath != FpMath::strict && has_matrix_units())
    return "oneDNN may lower the precision, and use the matrix units";
  if (type != f32 && has_matrix_units() && !is_needed(problem))
    return "oneDNN uses the matrix units";
  return packs_beforehand(problem) || problem.target.isa == Isa::avx2
             ? ""
             : "its weights would be packed on each call";
}

Offer dense_kernel(const Problem& problem, Product product) {
  if (has_integers(problem)) widen_if_faster(product, problem.target.isa);
  if (has_shorts(problem)) product.depth_unit = product.depth;
  return product_kernel(problem, std::move(product));
}

}  // namespace

Offer matmul(const Problem& problem) {
  if (std::string why = refusal(problem); !why.empty()) return refuse(std::move(why));
  const Gemm gemm = gemm_of(problem);
  const Weights weights{problem.inputs[1], 1,
                        unsigned_zero(problem, problem.as<ir::Matmul>().zero_point)};
  Product product = matmul_product(problem, "matmul", gemm, panels_of(problem, weights));
  return is_one_row(problem) ? one_row_kernel(problem, std::move(product))
                             : dense_kernel(problem, std::move(product));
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
  if (!is_needed(problem) && op.groups > 1 && columns < gemm_of(problem).lanes)
    return refuse("its groups are narrower than a vector");
  // Gathering windows costs a tenth of the time, which prefetching wins back only on small images.
  // On AVX2, oneDNN loses more than that on the few channels of a first layer, provided that
  // enough columns share each window.
  const bool is_first_layer =
      problem.target.isa == Isa::avx2 && image.shape.back() <= 4 && columns >= 16 * channels;
  if (!is_needed(problem) && !is_first_layer && taps > 1 && rows > 16 * gemm_rows)
    return refuse("oneDNN reads its windows in place");

  Layout weights{given.type, joined({op.groups}, given.shape),
                 joined({columns * given.strides.back()}, given.strides)};
  weights.shape.back() = columns;
  if (!packs_beforehand(problem)) {
    const Dims matrices{op.groups, taps * channels, columns};
    const std::optional<Dims> strides = reshaped_strides(weights.shape, weights.strides, matrices);
    if (!strides) return refuse("its weights would be gathered on each call");
    weights = {given.type, matrices, *strides};
  }
  return dense_kernel(
      problem, {.name = "convolution",
                .gemm = gemm_of(problem),
                .left = pointwise ? matrix_rows({image.type,
                                                 {op.groups, rows, channels},
                                                 {channels, image.shape.back(), 1}})
                                  : window_rows(problem, static_cast<std::byte>(op.zero_point)),
                .right = panels_of(
                    problem, {weights, weights.rank() - 2, unsigned_zero(problem, op.zero_point)}),
                .rows = rows,
                .depth = words_in(given.type, taps * channels),
                .columns = columns,
                .batch = {op.groups},
                .right_strides = {1},
                .side_by_side = true});
}

}  // namespace tenon::kernels::simd
