#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

ValueId add_with_bias(const Site& op, ir::Operation product, std::vector<ValueId> operands,
                      std::optional<ValueId> bias, const Dims& shape) {
  // An epilogue works in f32, which would round large sums.
  if (bias && op.result().type == DataType::s32) {
    const ValueId sums = add_with_bias(op, std::move(product), std::move(operands), {}, shape);
    Formula exact;
    const Operand first = exact.input(sums);
    return op.out.add(exact, exact(Fn::add, first, exact.input(*bias)), op.out[sums]);
  }
  Formula f(std::move(operands));
  const Operand result = bias ? f(Fn::add, Operand::head(), f.input(*bias)) : Operand::head();
  return op.out.add(std::move(product), f, result, {op.result().type, shape});
}

Results matmul(const Site& op) {
  const auto as_matrix = [&](size_t input, bool transpose, const Dims& if_vector) {
    const int64_t rank = op.rank(input);
    if (rank == 1) return op.out.reshape(op[input], if_vector);
    return transpose ? op.out.permute(op[input], moving_axis(rank, rank - 1, rank - 2)) : op[input];
  };
  const ValueId a = as_matrix(0, op[attr::transpose_a], {1, op.shape(0)[0]});
  const ValueId b = as_matrix(1, op[attr::transpose_b], {op.shape(1)[0], 1});

  // The product keeps the axes that a vector operand drops from the result.
  const auto with_both_axes = [&](const Dims& given) {
    Dims shape = with_rank(given, rank_of(op.result().shape));
    if (op.rank(1) == 1) shape.push_back(1);
    if (op.rank(0) == 1) shape.insert(shape.end() - 1, 1);
    return shape;
  };
  const Dims shape = with_both_axes(op.result().shape);
  std::optional<ValueId> bias;
  if (op.has_input(2)) {
    const Dims& given = op.shape(2);
    const Dims trimmed(std::ranges::find_if(given, [](int64_t extent) { return extent != 1; }),
                       given.end());
    bias = op.out.reshape(op[2], shape == op.result().shape ? trimmed : with_both_axes(trimmed));
  }
  return {op.out.reshape(add_with_bias(op, ir::Matmul{}, {a, b}, bias, shape), op.result().shape)};
}

// An op on images, seen with channels last and kernels first.
struct ImageSite {
  explicit ImageSite(const Site& op)
      : op(op),
        order(channels_last_order(op.attributes, op.rank(0))),
        result{op.result().type, permuted(op.result().shape, order)} {}

  ValueId image(size_t input) const { return op.out.permute(op[input], order); }
  Dims space(size_t input) const { return slice(permuted(op.shape(input), order), 1, -1); }
  Dims result_space() const { return slice(result.shape, 1, -1); }
  Dims weights_order() const { return kernel_first_order(op.attributes, op.rank(0)); }
  ValueId weights() const { return op.out.permute(op[1], weights_order()); }
  Dims kernel_of(const Dims& weights) const {
    return slice(permuted(weights, weights_order()), 0, -2);
  }
  ir::Sliding window(const Dims& space, const Dims& kernel) const {
    return ir::Sliding::of(window_of(op.attributes, space, kernel));
  }

  Results give(ir::Operation work, std::vector<ValueId> operands, bool biased = false) const {
    const ValueId made = add_with_bias(op, std::move(work), std::move(operands),
                                       biased ? std::optional(op[2]) : std::nullopt, result.shape);
    return {op.out.permute(made, inverse(order))};
  }

  const Site& op;
  Dims order;
  ir::TensorType result;
};

Results convolution(const Site& op) {
  const ImageSite site(op);
  return site.give(
      ir::Convolution{site.window(site.space(0), site.kernel_of(op.shape(1))), op[attr::groups]},
      {site.image(0), site.weights()}, op.has_input(2));
}

Results binary_convolution(const Site& op) {
  const ImageSite site(op);
  return site.give(ir::BinaryConvolution{site.window(site.space(0), site.kernel_of(op.shape(1))),
                                         op[attr::value]},
                   {site.image(0), site.weights()}, op.has_input(2));
}

// From [kernel..., outputs of one group, all inputs] to [kernel..., inputs of one group, all
// outputs].
ValueId swap_channels(ir::Rewriter& out, ValueId weights, int64_t groups) {
  const int64_t rank = out[weights].rank();
  if (groups == 1) return out.permute(weights, moving_axis(rank, rank - 1, rank - 2));
  const Dims kernel = slice(out[weights].shape, 0, -2);
  const int64_t outputs = out[weights].shape.end()[-2];
  const int64_t inputs = out[weights].shape.back() / groups;
  const ValueId split = out.reshape(weights, joined(kernel, {outputs, groups, inputs}));
  return out.reshape(
      out.permute(split, joined(identity_order(rank - 2), {rank, rank - 1, rank - 2})),
      joined(kernel, {inputs, groups * outputs}));
}

template <bool gradient>
Results deconvolution(const Site& op) {
  const ImageSite site(op);
  const Dims kernel = site.kernel_of(op.shape(1));
  const Window window = gradient ? window_of(op.attributes, site.result_space(), kernel)
                                 : transposed_window_of(op.attributes, site.space(0), kernel);
  return site.give(ir::Deconvolution{{ir::Sliding::of(window), op[attr::groups]}},
                   {site.image(0), swap_channels(op.out, site.weights(), op[attr::groups])},
                   !gradient && op.has_input(2));
}

// The window slides over input `image`.
template <size_t image>
Results weights_gradient(const Site& op) {
  const ImageSite site(op);
  const Dims& shape = op.result().shape;
  const ValueId weights = op.out.add(
      ir::WeightsGradient{site.window(site.space(image), site.kernel_of(shape)), op[attr::groups]},
      {site.image(image), site.image(1 - image)},
      {op.result().type, permuted(shape, site.weights_order())});
  return {op.out.permute(weights, inverse(site.weights_order()))};
}

template <bool average>
Results pool(const Site& op) {
  const ImageSite site(op);
  return site.give(ir::Pool{site.window(site.space(0), op[attr::kernel]), op[attr::kernel], average,
                            average && !op[attr::exclude_pad]},
                   {site.image(0)});
}

Results spread(const Site& op) {
  const ImageSite site(op);
  return site.give(ir::Spread{site.window(site.result_space(), op[attr::kernel]), op[attr::kernel],
                              !op[attr::exclude_pad]},
                   {site.image(0)});
}

Results unpool(const Site& op) {
  const ImageSite site(op);
  return site.give(ir::Unpool{site.window(site.space(0), op[attr::kernel]), op[attr::kernel]},
                   {site.image(0), site.image(1)});
}

template <bool gradient>
Results resample(const Site& op) {
  const ImageSite site(op);
  return site.give(
      ir::Resample{op[attr::mode] != "nearest",
                   op[attr::coordinate_transformation_mode] == "align_corners", gradient},
      {site.image(gradient ? 1 : 0)});
}

}  // namespace

std::vector<Row> linear() {
  using enum OpKind;
  return {{AvgPool, pool<true>},
          {AvgPoolBackward, spread},
          {BinaryConvolution, binary_convolution},
          {Convolution, convolution},
          {ConvolutionBackwardData, deconvolution<true>},
          {ConvolutionBackwardWeights, weights_gradient<0>},
          {ConvTranspose, deconvolution<false>},
          {ConvTransposeBackwardData, convolution},
          {ConvTransposeBackwardWeights, weights_gradient<1>},
          {Interpolate, resample<false>},
          {InterpolateBackward, resample<true>},
          {MatMul, matmul},
          {MaxPool, pool<false>},
          {MaxPoolBackward, unpool}};
}

}  // namespace tenon::passes::lowering
