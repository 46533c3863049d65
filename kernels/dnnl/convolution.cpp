#include "interface/text.hpp"
#include "kernels/dnnl/candidates.hpp"
#include "kernels/dnnl/fused.hpp"
#include "kernels/processor.hpp"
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

Dims gaps_of(const ir::Sliding& window) {
  Dims gaps = window.dilations;
  for (int64_t& gap : gaps) --gap;
  return gaps;
}

// In bf16, oneDNN gives NaN for some volumes with one input channel in a group, if its scratchpad
// held NaN. These run in f32.
bool needs_f32(DataType type, const Dims& weights) {
  return type == DataType::bf16 && weights.size() == 5 && weights[3] == 1;
}

// oneDNN can take minutes to plan such a window.
bool is_vast(const ir::Sliding& window) {
  return std::ranges::any_of(
      std::array{&window.strides, &window.dilations, &window.pads_begin, &window.pads_end},
      [](const Dims* list) { return std::ranges::max(*list) > 1 << 16; });
}
constexpr const char* too_vast = "a stride, dilation or padding is past 2^16";

const ir::Convolution& convolution_of(const Problem& problem) {
  const auto* transposed = std::get_if<ir::Deconvolution>(&problem.op);
  return transposed != nullptr ? *transposed : problem.as<ir::Convolution>();
}

dnnl::primitive_desc descriptor_for(const Problem& problem, const Desc& weights, const Desc& bias,
                                    const Desc& result, const dnnl::primitive_attr& attributes) {
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  const ir::Sliding& window = convolution_of(problem).window;
  const Desc source = describe_image(problem.inputs[0]);
  if (holds_alternative<ir::Convolution>(problem.op))
    return dnnl::convolution_forward::primitive_desc(
        engine(), inference, dnnl::algorithm::convolution_direct, source, weights, bias, result,
        window.strides, gaps_of(window), window.pads_begin, window.pads_end, attributes, true);

  // oneDNN makes rows in whole strides, and reads the operands of post-ops as far as that.
  const bool ragged = problem.outputs[0].shape.end()[-2] % window.strides.back() != 0;
  if (ragged && attributes.get_post_ops().len() > 0) return {};

  // Output padding takes the place of padding at the end.
  Dims pads_end;
  for (size_t i = 0; i < window.strides.size(); ++i) {
    const int64_t covered = ((problem.inputs[0].shape[i + 1] - 1) * window.strides[i]) +
                            ((problem.inputs[1].shape[i] - 1) * window.dilations[i]) + 1;
    pads_end.push_back(
        std::max<int64_t>(covered - window.pads_begin[i] - problem.outputs[0].shape[i + 1], 0));
  }
  dnnl::deconvolution_forward::primitive_desc descriptor(
      engine(), inference, dnnl::algorithm::deconvolution_direct, source, weights, bias, result,
      window.strides, gaps_of(window), window.pads_begin, pads_end, attributes, true);
  // Where oneDNN wraps a convolution, it applies scales and post-ops in a reference loop.
  const bool wraps =
      descriptor && std::string_view(descriptor.impl_info_str()).starts_with("conv:");
  if (wraps && (has_integers(problem) || attributes.get_post_ops().len() > 0)) return {};
  return descriptor;
}

// The weights arrive as `given`, which may be of another type than the problem's.
Offer create_for(const Problem& problem, const Layout& given, std::vector<Packing> packings) {
  const int64_t groups = convolution_of(problem).groups;
  const Layout weights = grouped_weights(given, groups);
  Desc packed = describe_any(problem.inputs[1].type, weights.shape);
  Recipe recipe;
  recipe.packings = std::move(packings);
  recipe.describe_result = describe_image;
  recipe.channel_mask = groups == 1 ? 0b1 : 0b11;
  recipe.describe_bias = [&](DataType type) {
    return describe(Layout::dense(type, {problem.outputs[0].shape.back()}));
  };
  recipe.create = [&](const Desc& bias, const Desc& result,
                      const dnnl::primitive_attr& attributes) {
    return descriptor_for(problem, packed, bias, result, attributes);
  };
  const DataType sums = has_integers(problem) ? DataType::f32 : problem.inputs[0].type;
  const dnnl::primitive_desc plain = recipe.create(
      {}, describe_image({sums, problem.outputs[0].shape, {}}), product_attributes(problem));
  if (!is_optimized(plain)) return refuse("oneDNN has only reference code for it");
  packed = plain.weights_desc(0);
  recipe.operands = {{DNNL_ARG_SRC, describe_image(problem.inputs[0])}, {DNNL_ARG_WEIGHTS, packed}};
  if (packed != describe(weights))
    recipe.packings.push_back(weight_packing(problem, describe(weights), packed));
  return fused_kernel(problem, recipe);
}

Offer create_in_f32(const Problem& problem) {
  Problem wide = problem;
  wide.inputs[0].type = wide.inputs[1].type = DataType::f32;
  const auto zero = static_cast<float>(std::exchange(*ir::zero_point_of(wide.op), 0));
  const Layout& image = wide.inputs[0];
  const ir::Eltwise centre{
      {.steps = {{ir::Fn::sub, {ir::Operand::input(0), zero}}}, .results = {0}}};
  return create_for(
      wide, problem.inputs[1],
      {{0, cat("f32 less ", zero), image.bytes(),
        choose_kernel({centre, {problem.inputs[0]}, {image}, problem.target}, {}).kernel}});
}

Offer create(const Problem& problem) {
  const Layout& weights = problem.inputs[1];
  if (is_vast(convolution_of(problem).window)) return refuse(too_vast);
  if (!problem.inputs[0].is_dense()) return refuse("its image is not dense and channels-last");
  if (may_overlap(weights.shape, weights.strides)) return refuse("its weights overlap");
  if (needs_f32(weights.type, weights.shape)) return create_in_f32(problem);
  Offer offer = create_for(problem, weights, {});
  // Only convolutions have a kernel of our own to fall back on.
  const bool last_chance = holds_alternative<ir::Deconvolution>(problem.op);
  return !offer.kernel && last_chance && weights.type != DataType::f32 ? create_in_f32(problem)
                                                                       : offer;
}

// oneDNN sums in f32 and in a layout of its choice, from which the result is copied.
class WeightsGradientKernel final : public Kernel {
 public:
  WeightsGradientKernel(const dnnl::primitive_desc& descriptor, const Desc& result,
                        std::vector<Packing> packings)
      : primitive_(descriptor, {{DNNL_ARG_DIFF_WEIGHTS, descriptor.diff_weights_desc(0)},
                                {DNNL_ARG_SRC, descriptor.src_desc(0)},
                                {DNNL_ARG_DIFF_DST, descriptor.diff_dst_desc(0)}}),
        unpack_(reorder_kernel(descriptor.diff_weights_desc(0), result)) {
    traits_.implementation = primitive_.implementation();
    traits_.packings = std::move(packings);
    // In 16 bits, oneDNN multiplies parts of its scratchpad that it never wrote by zero.
    if (descriptor.src_desc(0).get_data_type() != dnnl::memory::data_type::f32)
      cleared_bytes_ = primitive_.scratchpad_bytes();
    reserve_scratch(std::max(primitive_.scratchpad_bytes(), unpack_->traits().scratchpad_bytes));
    sums_ = reserve_scratch(descriptor.diff_weights_desc(0).get_size());
  }

  void run(const Arguments& arguments) const override {
    const std::array<void*, 3> addresses{arguments.scratchpad + sums_, arguments.inputs[0],
                                         arguments.inputs[1]};
    std::fill_n(arguments.scratchpad, cleared_bytes_, std::byte{});
    primitive_.run(addresses, arguments.scratchpad);
    unpack_->run({addresses, arguments.outputs, arguments.scratchpad, arguments.threads});
  }

 private:
  Primitive primitive_;
  std::shared_ptr<const Kernel> unpack_;
  size_t sums_ = 0;
  size_t cleared_bytes_ = 0;
};

// In 16 bits, oneDNN's sums are wrong for some images that are smaller than the kernel or a stride.
bool is_cramped(const Problem& problem, const ir::Sliding& window) {
  for (size_t i = 0; i < window.strides.size(); ++i)
    if (problem.inputs[0].shape[i + 1] < std::max(problem.outputs[0].shape[i], window.strides[i]))
      return true;
  return false;
}

// For a kernel of one tap with strides, oneDNN copies the pixels that it reads, and overruns its
// scratchpad if there are few channels. This returns a view of those pixels, and drops the strides.
Layout pixels_in_use(const Problem& problem, ir::Sliding& window) {
  Layout pixels = problem.inputs[0];
  if (element_count(slice(problem.outputs[0].shape, 0, -2)) > 1) return pixels;
  for (size_t i = 0; i < window.strides.size(); ++i) {
    const int64_t places = problem.inputs[1].shape[i + 1];
    if (window.pads_begin[i] > 0 || (places - 1) * window.strides[i] >= pixels.shape[i + 1])
      continue;
    pixels.shape[i + 1] = places;
    pixels.strides[i + 1] *= places > 1 ? window.strides[i] : 1;
    window.strides[i] = 1;
    window.pads_end[i] = 0;
  }
  return pixels;
}

Offer create_weights_gradient(const Problem& problem) {
  ir::WeightsGradient op = problem.as<ir::WeightsGradient>();
  if (is_vast(op.window)) return refuse(too_vast);
  if (!std::ranges::all_of(problem.inputs, &Layout::is_dense))
    return refuse("its images are not dense and channels-last");
  const std::array given{pixels_in_use(problem, op.window), problem.inputs[1]};
  const Layout result = grouped_weights(problem.outputs[0], op.groups);
  for (const DataType type : {problem.inputs[0].type, DataType::f32}) {
    // In 16 bits, oneDNN gets some padded volumes wrong.
    const bool volume = problem.inputs[0].rank() == 5;
    if (!multiplies_fast(type, problem.target.isa) || (volume && type != DataType::f32)) continue;
    if (type != DataType::f32 && is_cramped(problem, op.window)) continue;
    const auto image = [&](size_t input) { return Layout::dense(type, given[input].shape); };
    // oneDNN wants to be shown the forward op first.
    const dnnl::convolution_forward::primitive_desc forward(
        engine(), dnnl::prop_kind::forward_training, dnnl::algorithm::convolution_direct,
        describe_image(image(0)), describe_any(type, result.shape), describe_image(image(1)),
        op.window.strides, gaps_of(op.window), op.window.pads_begin, op.window.pads_end, {}, true);
    if (!forward) continue;
    const dnnl::convolution_backward_weights::primitive_desc descriptor(
        engine(), dnnl::algorithm::convolution_direct, describe_image(image(0)),
        describe_any(DataType::f32, result.shape), describe_image(image(1)), op.window.strides,
        gaps_of(op.window), op.window.pads_begin, op.window.pads_end, forward,
        attributes_for(problem.target), true);
    if (!is_optimized(descriptor)) continue;
    std::vector<Packing> packings;
    for (const size_t input : {0, 1})
      if (!problem.inputs[input].same_as(image(input)))
        packings.push_back({input, cat(type, given[input].shape, " from ", given[input].strides),
                            image(input).bytes(),
                            copy_kernel(given[input], image(input), problem.target)});
    return offer<WeightsGradientKernel>(descriptor, describe(result), std::move(packings));
  }
  return refuse("oneDNN has only reference code for it");
}

}  // namespace

Offer convolution(const Problem& problem) { return guarded(problem, create); }
Offer weights_gradient(const Problem& problem) { return guarded(problem, create_weights_gradient); }

}  // namespace tenon::kernels::onednn
