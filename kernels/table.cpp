#include "kernels/table.hpp"

#include <array>

#include "interface/text.hpp"
#include "kernels/dnnl/candidates.hpp"
#include "kernels/reference/kernel.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/recurrent/layers.hpp"
#include "kernels/simd/s32/candidates.hpp"

namespace tenon::kernels {
namespace {

constexpr auto table = std::to_array<Candidate>({
    {"simd_depthwise", ir::Convolution::name, simd::depthwise},
    {"simd_depthwise_block", ir::DepthwiseBlock::name, simd::depthwise_block},
    {"simd_winograd", ir::Convolution::name, simd::winograd},
    {"simd_convolution", ir::Convolution::name, simd::convolution},
    {"dnnl_convolution", ir::Convolution::name, onednn::convolution},
    {"dnnl_deconvolution", ir::Deconvolution::name, onednn::convolution},
    {"dnnl_weights_gradient", ir::WeightsGradient::name, onednn::weights_gradient},
    {"simd_few_rows", ir::Matmul::name, simd::few_rows},
    {"simd_matmul", ir::Matmul::name, simd::matmul},
    {"dnnl_matmul", ir::Matmul::name, onednn::matmul},
    {"simd_quantized_rows", ir::CompressedMatmul::name, simd::quantized_rows},
    {"simd_compressed_rows", ir::CompressedMatmul::name, simd::compressed_rows},
    {"simd_compressed_matmul", ir::CompressedMatmul::name, simd::compressed_matmul},
    {"simd_attention", ir::Attention::name, simd::attention},
    {"simd_recurrent", ir::Recurrent::name, simd::recurrent},
    {"dnnl_recurrent", ir::Recurrent::name, onednn::recurrent},
    {"dnnl_recurrent_gradient", ir::RecurrentGradient::name, onednn::recurrent_gradient},
    {"simd_binarize", ir::Binarize::name, simd::binarize},
    {"simd_binary_convolution", ir::BinaryConvolution::name, simd::binary_convolution},
    {"simd_roi_pool", ir::RoiPool::name, simd::roi_pool},
    {"simd_s32_pool", ir::Pool::name, simd::s32_pool},
    {"simd_pool", ir::Pool::name, simd::pool},
    {"simd_planar_pool", ir::Pool::name, simd::separable},
    {"simd_spread", ir::Spread::name, simd::separable},
    {"simd_resample", ir::Resample::name, simd::separable},
    {"simd_unpool", ir::Unpool::name, simd::unpool},
    {"simd_transpose", ir::Eltwise::name, simd::transpose},
    {"dnnl_reorder", ir::Eltwise::name, onednn::reorder},
    {"simd_copy", ir::Eltwise::name, simd::copy},
    {"simd_integers", ir::Eltwise::name, simd::integers},
    {"simd_s32_function", ir::Eltwise::name, simd::s32_function},
    {"simd_requantize", ir::Eltwise::name, simd::requantize},
    {"simd_program", ir::Eltwise::name, simd::program},
    {"simd_moments", ir::Moments::name, simd::moments},
    {"simd_random_mask", ir::RandomMask::name, simd::random_mask},
    {"simd_concat", ir::Concat::name, simd::concat},
    {"pad", ir::Pad::name, simd::pad},
    {"gather", ir::Gather::name, simd::gather},
    {"sequence", ir::Sequence::name, simd::sequence},
    {"literal", ir::Literal::name, simd::literal},
    {"reference", "", reference::kernel},
});

bool has_empty_tensor(const Problem& problem) {
  const auto is_empty = [](const Layout& tensor) { return tensor.elements() == 0; };
  // Concat only has to skip an empty part.
  return std::ranges::any_of(problem.outputs, is_empty) ||
         (std::ranges::any_of(problem.inputs, is_empty) &&
          !holds_alternative<ir::Concat>(problem.op));
}

}  // namespace

std::span<const Candidate> candidates() { return table; }

Choice choose_kernel(const Problem& problem, const Options& options) {
  Choice choice;
  for (const Candidate& candidate : table) {
    const bool last_resort = candidate.op.empty();
    if (!last_resort && candidate.op != ir::name_of(problem.op)) continue;
    Offer offer;
    if (!last_resort && !options.enabled(candidate.name))
      offer = refuse("it is disabled");
    else if (!last_resort && has_empty_tensor(problem))
      offer = refuse("a tensor is empty");
    else
      offer = candidate.create(problem);
    choice.name = candidate.name;
    choice.kernel = std::move(offer.kernel);
    if (choice.kernel) break;
    choice.refusals.emplace_back(candidate.name, std::move(offer.refusal));
  }
  return choice;
}

std::shared_ptr<const Kernel> copy_kernel(const Layout& from, const Layout& to,
                                          const Target& target) {
  return choose_kernel({ir::copy_op(), {from}, {to}, target}, {}).kernel;
}

Packing copy_packing(const Problem& problem, size_t input, const Layout& to) {
  return {input, cat(to.type, to.shape, "@", to.strides), to.bytes(),
          copy_kernel(problem.inputs[input], to, problem.target)};
}

}  // namespace tenon::kernels
