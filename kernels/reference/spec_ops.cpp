#include "kernels/reference/spec_ops.hpp"

#include <cmath>
#include <map>

#include "interface/geometry.hpp"
#include "kernels/reference/images.hpp"
#include "kernels/reference/loops.hpp"
#include "kernels/reference/pad.hpp"
#include "kernels/reference/recurrent.hpp"
#include "kernels/reference/training.hpp"

namespace tenon::reference {
namespace {

using ir::Fn;
using Results = std::vector<Array>;
using Call = const SpecCall&;

template <Fn fn>
Results plain(Call op) {
  return {compute(fn, op.inputs)};
}

Results each(Call op, const std::function<double(double)>& function) {
  return {map(op[0], function)};
}

template <Fn fn>
Results with_alpha(Call op) {
  return each(op, [alpha = op[attr::alpha]](double x) { return compute(fn, x, alpha); });
}

// Bytes are multiplied in f32, which decides what counts as a tie.
Results leaky_relu(Call op) {
  Results results = with_alpha<Fn::leaky_relu>(op);
  if (bits_of(op.outputs[0].type) == 8) results[0] = round_to(DataType::f32, results[0]);
  return results;
}

Results clamp(Call op) {
  return each(op, [low = op[attr::min], high = op[attr::max]](double x) {
    return compute(Fn::clamp, x, low, high);
  });
}

Results gelu(Call op) {
  return op[attr::mode] == "gelu_erf" ? plain<Fn::gelu_erf>(op) : plain<Fn::gelu_tanh>(op);
}

Results hard_sigmoid(Call op) {
  return each(op, [alpha = op[attr::alpha], beta = op[attr::beta]](double x) {
    return compute(Fn::clamp, (alpha * x) + beta, 0, 1);
  });
}

Results power(Call op) {
  return each(op, [beta = op[attr::beta]](double x) { return std::pow(x, beta); });
}
Results reciprocal(Call op) {
  return each(op, [](double x) { return 1 / x; });
}
Results soft_plus(Call op) {
  return each(op,
              [beta = op[attr::beta]](double x) { return compute(Fn::softplus, beta * x) / beta; });
}
Results squared_difference(Call op) {
  return {map(op[0], op[1], [](double a, double b) { return (a - b) * (a - b); })};
}
Results reciprocal_root(Call op) {
  return each(op, [](double x) { return 1 / std::sqrt(x); });
}
template <class Test>
Results test(Call op) {
  return {map(op[0], op[1], [](double a, double b) { return Test()(a, b) ? 1.0 : 0.0; })};
}
Results logical_not(Call op) {
  return each(op, [](double x) { return x == 0 ? 1 : 0; });
}
Results gen_index(Call op) { return {coordinates(op.shape(), op[attr::axis])}; }

Array on_channels(Call op, size_t input) {
  return reshape(op[input], channel_shape(op.attributes, op[0].rank(), op[input].size()));
}

Array plus(const Array& a, const Array& b) { return compute(Fn::add, {a, b}); }
Array times(const Array& a, const Array& b) { return compute(Fn::mul, {a, b}); }

Results bias_add(Call op) { return {plus(op[0], on_channels(op, 1))}; }

Results mat_mul(Call op) {
  const auto as_matrix = [](const Array& operand, bool transpose, const Dims& if_vector) {
    const int64_t rank = operand.rank();
    if (rank == 1) return reshape(operand, if_vector);
    return transpose ? permute(operand, moving_axis(rank, rank - 1, rank - 2)) : operand;
  };
  Array product = reshape(matmul(as_matrix(op[0], op[attr::transpose_a], {1, op[0].size()}),
                                 as_matrix(op[1], op[attr::transpose_b], {op[1].size(), 1})),
                          op.shape());
  return {op.inputs.size() > 2 ? reshape(plus(product, op[2]), op.shape()) : std::move(product)};
}

// Images with channels last, and weights with the kernel first.

Dims image_order(Call op) { return channels_last_order(op.attributes, op[0].rank()); }
Dims weights_order(Call op) { return kernel_first_order(op.attributes, op[0].rank()); }
Array image_at(Call op, size_t input) { return permute(op[input], image_order(op)); }
Dims result_image(Call op) { return permuted(op.shape(), image_order(op)); }
Dims space_of(Call op, const Dims& image) {
  return tenon::slice(permuted(image, image_order(op)), 1, -1);
}
Dims kernel_of(Call op, const Dims& weights) {
  return tenon::slice(permuted(weights, weights_order(op)), 0, -2);
}
ir::Sliding sliding(Call op, const Dims& image, const Dims& kernel) {
  return ir::Sliding::of(window_of(op.attributes, space_of(op, image), kernel));
}
Results in_data_format(Call op, const Array& image) {
  return {permute(image, inverse(image_order(op)))};
}

Results convolution(Call op) {
  const Array result = convolve(image_at(op, 0), permute(op[1], weights_order(op)),
                                sliding(op, op[0].shape, kernel_of(op, op[1].shape)),
                                op[attr::groups], space_of(op, op.shape()));
  return in_data_format(op, op.inputs.size() > 2 ? plus(result, op[2]) : result);
}

Results binarize(Call op) { return {map(op[0], on_channels(op, 1), std::greater())}; }

Results binary_convolution(Call op) {
  const Array result =
      binary_convolve(image_at(op, 0), permute(op[1], weights_order(op)),
                      {sliding(op, op[0].shape, kernel_of(op, op[1].shape)), op[attr::value]},
                      space_of(op, op.shape()));
  return in_data_format(op, op.inputs.size() > 2 ? plus(result, op[2]) : result);
}

Results pool_regions(Call op) {
  const ir::RoiPool how{op[attr::scale], op[attr::mode] != "max"};
  return in_data_format(op, roi_pool(image_at(op, 0), op[1], how, result_image(op)));
}

// Group by group, as the weights hold the output channels of one.
Array transposed_convolution(Call op, const ir::Sliding& window) {
  const int64_t last = op[0].rank() - 1;
  const Array image = image_at(op, 0);
  const Array weights =
      permute(permute(op[1], weights_order(op)), moving_axis(last + 1, last, last - 1));
  const int64_t width = image.shape.back() / op[attr::groups];
  Results groups;
  for (int64_t group = 0; group < op[attr::groups]; ++group)
    groups.push_back(deconvolve(slice(image, last, group * width, width),
                                slice(weights, last - 1, group * width, width), window, 1,
                                space_of(op, op.shape())));
  return concat({groups.begin(), groups.end()}, last);
}

Results conv_transpose(Call op) {
  const Array result = transposed_convolution(
      op, ir::Sliding::of(transposed_window_of(op.attributes, space_of(op, op[0].shape),
                                               kernel_of(op, op[1].shape))));
  return in_data_format(op, op.inputs.size() > 2 ? plus(result, op[2]) : result);
}

Results convolution_backward_data(Call op) {
  return in_data_format(
      op, transposed_convolution(op, sliding(op, op.shape(), kernel_of(op, op[1].shape))));
}

template <size_t image>
Results backward_weights(Call op) {
  return {permute(weights_gradient(image_at(op, image), image_at(op, 1 - image),
                                   sliding(op, op[image].shape, kernel_of(op, op.shape())),
                                   permuted(op.shape(), weights_order(op))),
                  inverse(weights_order(op)))};
}

template <bool average>
Results pooling(Call op) {
  const ir::Pool how{sliding(op, op[0].shape, op[attr::kernel]), op[attr::kernel], average,
                     average && !op[attr::exclude_pad]};
  return in_data_format(op, pool(image_at(op, 0), how, space_of(op, op.shape())));
}

Results avg_pool_backward(Call op) {
  const ir::Spread how{sliding(op, op.shape(), op[attr::kernel]), op[attr::kernel],
                       !op[attr::exclude_pad]};
  return in_data_format(op, spread(image_at(op, 0), how, result_image(op)));
}

Results max_pool_backward(Call op) {
  const ir::Unpool how{sliding(op, op.shape(), op[attr::kernel]), op[attr::kernel]};
  return in_data_format(op, unpool(image_at(op, 0), image_at(op, 1), how));
}

template <bool backward>
Results interpolate(Call op) {
  const ir::Resample how{.linear = op[attr::mode].ends_with("linear"),
                         .align_corners = op[attr::coordinate_transformation_mode] != "half_pixel",
                         .transposed = backward};
  return in_data_format(op, resample(image_at(op, backward ? 1 : 0), how, result_image(op)));
}

Array standardize(Call op, const Array& x, const Array& mean, const Array& variance) {
  return map(compute(Fn::sub, {x, mean}), variance,
             [epsilon = op[attr::epsilon]](double centred, double v) {
               return centred / std::sqrt(v + epsilon);
             });
}

Results batch_norm(Call op) {
  return {plus(
      times(standardize(op, op[0], on_channels(op, 3), on_channels(op, 4)), on_channels(op, 1)),
      on_channels(op, 2))};
}

Dims normalized_axes(Call op) {
  const int64_t rank = op[0].rank();
  return tenon::slice(identity_order(rank), positive_axis(op[attr::begin_norm_axis], rank), rank);
}

Results layer_norm(Call op) {
  const Dims axes = normalized_axes(op);
  const Dims inner = permuted(op.shape(), axes);
  const Dims outer = tenon::slice(op.shape(), 0, axes[0]);
  const auto [mean, variance] = moments(op[0], axes);
  Array result = standardize(op, op[0], mean, variance);
  if (op.inputs.size() > 1 && op[attr::use_affine])
    result = plus(times(result, reshape(op[1], inner)), reshape(op[2], inner));
  return {result, reshape(mean, outer), reshape(variance, outer)};
}

Results rms_norm(Call op) {
  const Dims axes = normalized_axes(op);
  Array result = standardize(op, op[0], Array(Dims{}), along(Fn::mean, times(op[0], op[0]), axes));
  return {op.inputs.size() > 1 ? times(result, reshape(op[1], permuted(op.shape(), axes)))
                               : result};
}

Results group_norm(Call op) {
  const Dims order = channels_last_order(op.attributes, op[0].rank());
  const Dims image = permuted(op.shape(), order);
  const int64_t groups = op[attr::groups];
  const Array x =
      reshape(permute(op[0], order),
              {image[0], element_count(tenon::slice(image, 1, -1)), groups, image.back() / groups});
  const auto [mean, variance] = moments(x, {1, 3});
  Array result = reshape(standardize(op, x, mean, variance), image);
  if (op.inputs.size() > 1 && op[attr::use_affine]) result = plus(times(result, op[1]), op[2]);
  return {permute(result, inverse(order)), reshape(mean, {image[0], groups}),
          reshape(variance, {image[0], groups})};
}

Dims softmax_axes(Call op) { return {positive_axis(op[attr::axis], op[0].rank())}; }

Results soft_max(Call op) {
  Results results{
      along(op[attr::mode] == "none" ? Fn::softmax : Fn::softmax_or_zero, op[0], softmax_axes(op))};
  if (op.outputs.size() > 1) results.push_back(along(Fn::log_sum_exp, op[0], softmax_axes(op)));
  return results;
}

Results log_softmax(Call op) {
  const auto minus = [](const Array& a, const Array& b) { return compute(Fn::sub, {a, b}); };
  const Array shifted = minus(op[0], along(Fn::largest, op[0], softmax_axes(op)));
  return {minus(shifted, along(Fn::log_sum_exp, shifted, softmax_axes(op)))};
}

template <Fn reduction, Fn before = Fn::copy, Fn after = Fn::copy>
Results reduce(Call op) {
  const Array reduced =
      along(reduction, compute(before, op.inputs), reduced_axes(op.attributes, op[0].rank()));
  return {reshape(compute(after, {reduced}), op.shape())};
}

// Input 1 or 2 of a quantising op, or the attribute in its place: the scales, or the zero points.
Array quantization_parameter(Call op, size_t input) {
  std::vector<double> values;
  if (input < op.inputs.size())
    values = op[input].data;
  else if (input == 1)
    values.assign(op[attr::scales].begin(), op[attr::scales].end());
  else if (op.inputs.size() == 1)
    values.assign(op[attr::zps].begin(), op[attr::zps].end());
  if (values.size() <= 1) return Array({}, values.empty() ? 0 : values[0]);
  return {quantization_shape(op.attributes, op.shape()), values};
}

Results dequantization(Call op) {
  return {dequantize(op[0], quantization_parameter(op, 1), quantization_parameter(op, 2))};
}

Results quantization(Call op) {
  return {plus(map(op[0], quantization_parameter(op, 1), std::divides()),
               quantization_parameter(op, 2))};
}

Results row_parameters(Call op) {
  const Dims axis{positive_axis(op[attr::axis], op[0].rank())};
  const Array largest = along(Fn::largest, op[0], axis);
  const Array smallest = along(Fn::smallest, op[0], axis);
  Array scales(op.shape(), 1);
  Array zeros(op.shape());
  for (int64_t i = 0; i < scales.size(); ++i) {
    const double high = std::max(largest.data[i], 0.0);
    const double low = std::min(smallest.data[i], 0.0);
    if (high == low) continue;
    scales.data[i] = op[attr::symmetric] ? std::max(high, -low) / 127 : (high - low) / 255;
    if (!op[attr::symmetric]) zeros.data[i] = 127 - std::nearbyint(high / (high - low) * 255);
  }
  return {scales, zeros};
}

Results same_elements(Call op) { return {reshape(op[0], op.shape())}; }
Results transpose(Call op) {
  return {permute(op[0], transpose_order(op.attributes, op[0].rank()))};
}
Results constant(Call op) { return {Array({}, op[attr::value])}; }
Results range(Call op) { return {sequence(op.shape(), op[attr::start], op[attr::step])}; }
Results expansion(Call op) { return {expand(op[0], op.shape())}; }
Results part(Call op) {
  const Cut cut = cut_of(op.attributes, op[0].shape);
  return {slice(op[0], cut.axis, cut.start, cut.count, op[attr::step])};
}
Results padding(Call op) { return {pad(op[0], op[attr::pads_begin], op.shape(), op[attr::value])}; }
Results gather(Call op) {
  return {pick(op.inputs, positive_axis(op[attr::axis], op[0].rank()), op[attr::from_end])};
}
Results concatenate(Call op) {
  return {concat(op.inputs, positive_axis(op[attr::axis], op[0].rank()))};
}

}  // namespace

SpecReference spec_reference(OpKind kind) {
  using enum OpKind;
  static const std::map<OpKind, SpecReference> table{
      {Abs, plain<Fn::abs>},
      {Add, plain<Fn::add>},
      {AvgPool, pooling<true>},
      {AvgPoolBackward, avg_pool_backward},
      {BatchNormInference, batch_norm},
      {BiasAdd, bias_add},
      {Binarize, binarize},
      {BinaryConvolution, binary_convolution},
      {Clamp, clamp},
      {Concat, concatenate},
      {Constant, constant},
      {Convolution, convolution},
      {ConvolutionBackwardData, convolution_backward_data},
      {ConvolutionBackwardWeights, backward_weights<0>},
      {ConvTranspose, conv_transpose},
      {ConvTransposeBackwardData, convolution},
      {ConvTransposeBackwardWeights, backward_weights<1>},
      {Cos, plain<Fn::cos>},
      {Dequantize, dequantization},
      {Divide, plain<Fn::div>},
      {DynamicDequantize, dequantization},
      {DynamicQuantize, quantization},
      {Elu, with_alpha<Fn::elu>},
      {Equal, test<std::equal_to<>>},
      {Exp, plain<Fn::exp>},
      {Expand, expansion},
      {Gather, gather},
      {GELU, gelu},
      {GenIndex, gen_index},
      {Greater, test<std::greater<>>},
      {GreaterEqual, plain<Fn::greater_equal>},
      {GroupNorm, group_norm},
      {HardSigmoid, hard_sigmoid},
      {HardSwish, plain<Fn::hard_swish>},
      {Interpolate, interpolate<false>},
      {InterpolateBackward, interpolate<true>},
      {LayerNorm, layer_norm},
      {LeakyReLU, leaky_relu},
      {Less, test<std::less<>>},
      {LessEqual, test<std::less_equal<>>},
      {Log, plain<Fn::log>},
      {LogicalAnd, test<std::logical_and<>>},
      {LogicalNot, logical_not},
      {LogicalOr, test<std::logical_or<>>},
      {LogSoftmax, log_softmax},
      {LRN, local_response},
      {LRNBackward, local_response_backward},
      {MatMul, mat_mul},
      {Maximum, plain<Fn::max>},
      {MaxPool, pooling<false>},
      {MaxPoolBackward, max_pool_backward},
      {Minimum, plain<Fn::min>},
      {Mish, plain<Fn::mish>},
      {Multiply, plain<Fn::mul>},
      {NotEqual, test<std::not_equal_to<>>},
      {Pad, padding},
      {Pow, power},
      {QuantizationParameters, row_parameters},
      {Quantize, quantization},
      {Range, range},
      {Reciprocal, reciprocal},
      {Recurrent, spec_recurrent},
      {RecurrentBackward, spec_recurrent_backward},
      {ReduceL1, reduce<Fn::sum, Fn::abs>},
      {ReduceL2, reduce<Fn::sum, Fn::square, Fn::sqrt>},
      {ReduceMax, reduce<Fn::largest>},
      {ReduceMean, reduce<Fn::mean>},
      {ReduceMin, reduce<Fn::smallest>},
      {ReduceProd, reduce<Fn::product>},
      {ReduceSum, reduce<Fn::sum>},
      {ReLU, plain<Fn::relu>},
      {Reorder, same_elements},
      {RMSNorm, rms_norm},
      {ROIPool, pool_regions},
      {Round, plain<Fn::round>},
      {Rsqrt, reciprocal_root},
      {Select, plain<Fn::select>},
      {Sigmoid, plain<Fn::sigmoid>},
      {Sin, plain<Fn::sin>},
      {Slice, part},
      {SoftMax, soft_max},
      {SoftPlus, soft_plus},
      {Sqrt, plain<Fn::sqrt>},
      {Square, plain<Fn::square>},
      {SquaredDifference, squared_difference},
      {StaticReshape, same_elements},
      {StaticTranspose, transpose},
      {Subtract, plain<Fn::sub>},
      {Tanh, plain<Fn::tanh>},
      {TypeCast, same_elements},
  };
  const auto found = table.find(kind);
  return found == table.end() ? training_reference(kind) : found->second;
}

}  // namespace tenon::reference
