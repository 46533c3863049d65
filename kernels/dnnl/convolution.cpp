#include "kernels/dnnl/candidates.hpp"
#include "kernels/dnnl/fused.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::onednn {
namespace {

// A dense channels-last image.
Desc describe_image(const Layout& image) {
  const Layout shown = channels_second(Layout::dense(image.type, image.shape));
  return {shown.shape, to_dnnl(shown.type), shown.strides};
}

// [groups,] output channels, input channels, kernel...
Layout grouped_weights(const Layout& weights, int64_t groups) {
  const int64_t rank = weights.rank();
  const Dims order = joined({rank - 1, rank - 2}, identity_order(rank - 2));
  Layout shown{weights.type, permuted(weights.shape, order), permuted(weights.strides, order)};
  if (groups == 1) return shown;
  shown.shape[0] /= groups;
  return {shown.type, joined({groups}, shown.shape),
          joined({shown.strides[0] * shown.shape[0]}, shown.strides)};
}

// In bf16, oneDNN gives NaN for some volumes with one input channel in a group, if its scratchpad
// held NaN. These run in f32.
bool needs_f32(const Problem& problem) {
  const Layout& weights = problem.inputs[1];
  return weights.type == DataType::bf16 && weights.rank() == 5 && weights.shape[3] == 1;
}

Offer create(const Problem& problem) {
  const auto& op = problem.as<ir::Convolution>();
  Layout image = problem.inputs[0];
  const Layout weights = grouped_weights(problem.inputs[1], op.groups);
  if (!image.is_dense()) return refuse("its image is not dense and channels-last");
  if (may_overlap(weights.shape, weights.strides)) return refuse("its weights overlap");
  Dims gaps = op.window.dilations;
  for (int64_t& gap : gaps) --gap;

  Recipe recipe;
  if (needs_f32(problem)) {
    image.type = DataType::f32;
    recipe.packings.push_back(copy_packing(problem, 0, image));
  }
  const Desc source = describe_image(image);
  Desc packed = describe_any(needs_f32(problem) ? image.type : weights.type, weights.shape);
  recipe.describe_result = describe_image;
  recipe.channel_mask = op.groups == 1 ? 0b1 : 0b11;
  recipe.describe_bias = [&](DataType type) {
    return describe(Layout::dense(type, {problem.outputs[0].shape.back()}));
  };
  recipe.create = [&](const Desc& bias, const Desc& result,
                      const dnnl::primitive_attr& attributes) {
    return dnnl::convolution_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, source,
        packed, bias, result, op.window.strides, gaps, op.window.pads_begin, op.window.pads_end,
        attributes, true);
  };
  const dnnl::primitive_desc plain = recipe.create(
      {},
      describe_image(
          {has_integers(problem) ? DataType::f32 : image.type, problem.outputs[0].shape, {}}),
      product_attributes(problem));
  if (!is_optimized(plain)) return refuse("oneDNN has only reference code for it");
  packed = plain.weights_desc(0);
  recipe.operands = {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, packed}};
  if (packed != describe(weights))
    recipe.packings.push_back(weight_packing(problem, describe(weights), packed));
  return fused_kernel(problem, recipe);
}

}  // namespace

Offer convolution(const Problem& problem) { return guarded(problem, create); }

}  // namespace tenon::kernels::onednn
