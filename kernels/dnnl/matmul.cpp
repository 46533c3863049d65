#include "kernels/dnnl/candidates.hpp"
#include "kernels/dnnl/fused.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::onednn {
namespace {

Layout with_rank(const Layout& layout, int64_t rank) {
  return {layout.type, tenon::with_rank(layout.shape, rank),
          broadcast_strides(layout.shape, layout.strides, rank)};
}

// All leading axes as rows, if the strides allow.
std::optional<Layout> as_matrix(const Layout& layout) {
  const Dims shape{layout.elements() / layout.shape.back(), layout.shape.back()};
  const std::optional<Dims> strides = reshaped_strides(layout.shape, layout.strides, shape);
  if (!strides) return std::nullopt;
  return Layout{layout.type, shape, *strides};
}

// Whether each matrix has contiguous rows or columns, and no element is shared.
bool is_plain(const Layout& layout) {
  if (may_overlap(layout.shape, layout.strides)) return false;
  const Dims strides = describe(layout).get_strides();
  return strides.back() == 1 || strides.end()[-2] == 1;
}

dnnl::primitive_desc product(const Desc& a, const Desc& b, const Desc& bias, const Desc& result,
                             const dnnl::primitive_attr& attributes) {
  return dnnl::matmul::primitive_desc(engine(), a, b, bias, result, attributes, true);
}

bool is_fastest(const dnnl::primitive_desc& descriptor) {
  return is_optimized(descriptor) &&
         std::string_view(descriptor.impl_info_str()).starts_with("brg");
}

// The layout that oneDNN picks for many rows. It is as fast for few, so one copy serves all.
Desc packed_weights(const Problem& problem, const Layout& weights) {
  constexpr int64_t rows = 512;
  const DataType type = problem.inputs[0].type;
  const dnnl::primitive_desc many =
      product(describe(Layout::dense(type, {rows, weights.shape[0]})),
              describe_any(weights.type, weights.shape), {},
              describe(Layout::dense(has_integers(problem) ? DataType::f32 : type,
                                     {rows, weights.shape[1]})),
              product_attributes(problem));
  return is_fastest(many) ? many.weights_desc(0) : describe(weights);
}

Offer create(const Problem& problem) {
  const Layout& output = problem.outputs[0];
  const int64_t rank = output.rank();
  const bool one_matrix = element_count(slice(problem.inputs[1].shape, 0, -2)) == 1;
  Recipe recipe;
  std::array operands{with_rank(problem.inputs[0], rank), with_rank(problem.inputs[1], rank)};
  const auto make_dense = [&](size_t input) {
    if (operands[input].is_dense()) return;
    recipe.packings.push_back(copy_packing(
        problem, input, Layout::dense(operands[input].type, problem.inputs[input].shape)));
    operands[input] = Layout::dense(operands[input].type, operands[input].shape);
  };
  const auto show = [&](const Layout& layout) {
    return describe(one_matrix ? as_matrix(layout).value() : layout);
  };
  const auto runs_fast = [&](const Layout& a, const Layout& b, const Layout& result) {
    const auto fits = [&](const Layout& layout) {
      return one_matrix ? as_matrix(layout) && is_plain(*as_matrix(layout)) : is_plain(layout);
    };
    return fits(a) && fits(b) && fits(result) &&
           is_fastest(product(show(a), show(b), {}, show(result), attributes_for(problem.target)));
  };
  const auto dense = [](const Layout& layout) { return Layout::dense(layout.type, layout.shape); };

  // Strides that would send oneDNN to slower code are mended by a copy.
  const bool packs =
      one_matrix && problem.constant[1] && !may_overlap(operands[1].shape, operands[1].strides);
  if (!operands[0].is_dense() && !runs_fast(operands[0], dense(operands[1]), dense(output)))
    make_dense(0);
  if (!packs && !operands[1].is_dense() && !runs_fast(operands[0], operands[1], dense(output)))
    make_dense(1);
  recipe.writes_strided = !output.is_dense() && output.strides.back() == 1 &&
                          runs_fast(operands[0], packs ? dense(operands[1]) : operands[1], output);

  const Desc source = show(operands[0]);
  const Desc weights =
      packs ? packed_weights(problem, as_matrix(operands[1]).value()) : show(operands[1]);
  if (weights != show(operands[1]))
    recipe.packings.push_back(weight_packing(problem, show(operands[1]), weights));
  recipe.operands = {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}};
  recipe.describe_result = show;
  recipe.channel_mask = 1 << (weights.get_ndims() - 1);
  recipe.describe_bias = [&](DataType type) {
    return show(Layout::dense(type, tenon::with_rank({output.shape.back()}, rank)));
  };
  recipe.create = [&](const Desc& bias, const Desc& result,
                      const dnnl::primitive_attr& attributes) {
    return product(source, weights, bias, result, attributes);
  };
  return fused_kernel(problem, recipe);
}

}  // namespace

Offer matmul(const Problem& problem) { return guarded(problem, create); }

}  // namespace tenon::kernels::onednn
