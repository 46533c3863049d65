#include <cmath>

#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Shapes infer_matmul(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], 1, max_rank);
  expect_rank("weights", inputs[1], 1, max_rank);
  const auto as_matrix = [](Dims shape, bool transpose, const Dims& if_vector) {
    if (shape.size() == 1) return if_vector;
    if (transpose) std::swap(shape.end()[-1], shape.end()[-2]);
    return shape;
  };
  const Dims a = as_matrix(inputs[0], attributes[attr::transpose_a], {1, inputs[0][0]});
  const Dims b = as_matrix(inputs[1], attributes[attr::transpose_b], {inputs[1][0], 1});
  std::optional<Dims> dst = broadcast(slice(a, 0, -2), slice(b, 0, -2));
  if (!dst || a.back() != b.end()[-2])
    fail(Status::invalid_shape, "cannot multiply ", a, " by ", b, ": the ",
         dst ? "inner extents differ" : "batch axes do not broadcast");
  if (inputs[0].size() > 1) dst->push_back(a.end()[-2]);
  if (inputs[1].size() > 1) dst->push_back(b.back());
  // A rank-0 product may have a bias of shape [1].
  if (inputs.size() > 2 && !broadcasts_to(inputs[2], with_rank(*dst, rank_of(inputs[2]))))
    fail(Status::invalid_shape, "bias ", inputs[2], " does not broadcast to the product ", *dst);
  return {*dst};
}

void check_matmul(const Op& op) {
  const DataType dst = op.outputs[0].type;
  if (dst != f32 && dst != op.inputs[0].type)
    fail(Status::invalid_op, "expected dst to be f32 or the type of src, found ", dst);
}

// The shape of an image as [batch, space..., channels], and back.
Dims channels_last(const Attributes& attributes, std::string_view port, const Dims& image) {
  expect_rank(port, image, 3, 5);
  return permuted(image, channels_last_order(attributes, rank_of(image)));
}

Dims in_data_format(const Attributes& attributes, int64_t batch, const Dims& space,
                    int64_t channels) {
  const Dims image = joined(joined({batch}, space), {channels});
  return permuted(image, inverse(channels_last_order(attributes, rank_of(image))));
}

Shapes infer_convolution(const Attributes& attributes, const Shapes& inputs) {
  const Dims src = channels_last(attributes, "src", inputs[0]);
  const int64_t rank = rank_of(inputs[0]);
  expect_rank("weights", inputs[1], rank, rank);
  const Dims weights = permuted(inputs[1], kernel_first_order(attributes, rank));
  const int64_t groups = attributes[attr::groups];
  const int64_t channels = weights.back();
  if (groups < 1 || channels % groups != 0 || src.back() % groups != 0)
    fail(Status::invalid_shape, groups, " groups do not divide ", src.back(), " input and ",
         channels, " output channels");
  if (weights.end()[-2] != src.back() / groups)
    fail(Status::invalid_shape, "expected weights with ", src.back() / groups,
         " input channels, found ", weights.end()[-2], " in ", attributes[attr::weights_format],
         " shape ", inputs[1]);
  if (inputs.size() > 2) expect_shape("bias", inputs[2], {channels});
  const Window window = window_of(attributes, slice(src, 1, -1), slice(weights, 0, -2));
  return {in_data_format(attributes, src[0], window.output, channels)};
}

void check_convolution(const Op& op) {
  const DataType src = op.inputs[0].type;
  const bool codes = src == u8 || src == s8;
  const auto expect = [&](std::string_view port, DataType found, DataType for_codes) {
    if (const DataType wanted = codes ? for_codes : src; found != wanted)
      fail(Status::invalid_op, "expected ", port, " to be ", wanted, " as src is ", src, ", found ",
           found);
  };
  expect("weights", op.inputs[1].type, s8);
  if (op.inputs.size() > 2) expect("bias", op.inputs[2].type, s32);
  expect("dst", op.outputs[0].type, s32);
}

Shapes infer_binary_convolution(const Attributes& attributes, const Shapes& inputs) {
  return infer_convolution(Attributes(attributes).set(attr::groups(1)), inputs);
}

void check_padding_value(const Op& op) {
  if (!std::isfinite(op.attributes[attr::value]))
    fail(Status::invalid_op, "expected a finite padding value, found ", op.attributes[attr::value]);
}

Shapes infer_pool(const Attributes& attributes, const Shapes& inputs) {
  const Dims src = channels_last(attributes, "src", inputs[0]);
  const Window window = window_of(attributes, slice(src, 1, -1), attributes[attr::kernel]);
  return {in_data_format(attributes, src[0], window.output, src.back())};
}

Shapes infer_conv_transpose(const Attributes& attributes, const Shapes& inputs) {
  const Dims src = channels_last(attributes, "src", inputs[0]);
  expect_rank("weights", inputs[1], rank_of(src), rank_of(src));
  const Dims weights = permuted(inputs[1], kernel_first_order(attributes, rank_of(src)));
  const int64_t groups = attributes[attr::groups];
  if (groups < 1 || src.back() % groups != 0)
    fail(Status::invalid_shape, groups, " groups do not divide ", src.back(), " input channels");
  if (weights.back() != src.back())
    fail(Status::invalid_shape, "expected weights with ", src.back(), " input channels, found ",
         weights.back(), " in ", attributes[attr::weights_format], " shape ", inputs[1]);
  const int64_t channels = element_count({weights.end()[-2], groups});
  if (inputs.size() > 2) expect_shape("bias", inputs[2], {channels});
  const Window window = transposed_window_of(attributes, slice(src, 1, -1), slice(weights, 0, -2));
  return {in_data_format(attributes, src[0], window.output, channels)};
}

Dims described_shape(const Attributes& attributes, std::string_view wanted) {
  if (attributes.find(attr::shape.name) == nullptr)
    fail(Status::invalid_shape, "it needs attribute ", wanted,
         " or an output of known shape, as shapes are not read from data");
  return attributes[attr::shape];
}

// oneDNN Graph writes a list of zeros for a shape that is not set.
Dims stated_shape(const Attributes& attributes, AttributeKey<Dims> key) {
  const Dims& shape = attributes[key];
  if (shape.empty() || shape == Dims(max_rank, 0)) return described_shape(attributes, key.name);
  if (std::ranges::min(shape) < 0)
    fail(Status::invalid_shape, key.name, " ", shape, " has a negative extent");
  element_count(shape);  // Refuses an overflow.
  return shape;
}

// A gradient has the shape of what the forward op gives.

Shapes infer_data_gradient(const Attributes& attributes, const Shapes& inputs) {
  const Dims src = stated_shape(attributes, attr::dst_shape);
  const Dims dst = infer_convolution(attributes, {src, inputs[1]})[0];
  // `output_padding` may add more than the rounding down of a convolution drops.
  if (dst != inputs[0] && infer_conv_transpose(attributes, {inputs[0], inputs[1]})[0] != src)
    expect_shape("diff_dst", inputs[0], dst);
  return {src};
}

template <bool transposed>
Shapes infer_weights_gradient(const Attributes& attributes, const Shapes& inputs) {
  const Dims weights = stated_shape(attributes, attr::weights_shape);
  expect_shape(transposed ? "src" : "diff_dst", inputs[transposed ? 0 : 1],
               infer_convolution(attributes, {inputs[transposed ? 1 : 0], weights})[0]);
  return {weights};
}

Shapes infer_max_pool_gradient(const Attributes& attributes, const Shapes& inputs) {
  expect_shape("diff_dst", inputs[1], infer_pool(attributes, inputs)[0]);
  return {inputs[0]};
}

Shapes infer_avg_pool_gradient(const Attributes& attributes, const Shapes& inputs) {
  return infer_max_pool_gradient(attributes,
                                 {stated_shape(attributes, attr::src_shape), inputs[0]});
}

Dims interpolated_space(const Attributes& attributes, const Dims& space) {
  const std::vector<float>& scales = attributes[attr::scales];
  Dims sizes = attributes[attr::sizes];
  if (!sizes.empty() && !scales.empty())
    fail(Status::invalid_shape, "it takes sizes or scales, not both");
  if (sizes.empty() && scales.empty())
    sizes = slice(channels_last(attributes, "dst", described_shape(attributes, "sizes or scales")),
                  1, -1);
  if (sizes.size() + scales.size() != space.size())
    fail(Status::invalid_shape, "expected a size or a scale for each of ", space.size(),
         " spatial axes");
  for (size_t i = 0; i < scales.size(); ++i) {
    const float size = static_cast<float>(space[i]) * scales[i];
    sizes.push_back(size >= 0 && size < 0x1p62F ? static_cast<int64_t>(size) : -1);
  }
  if (std::ranges::min(sizes) < 0 || (element_count(space) == 0 && element_count(sizes) > 0))
    fail(Status::invalid_shape, "cannot interpolate from ", space, " to ", sizes);
  return sizes;
}

Shapes infer_interpolate(const Attributes& attributes, const Shapes& inputs) {
  const Dims src = channels_last(attributes, "src", inputs[0]);
  return {in_data_format(attributes, src[0], interpolated_space(attributes, slice(src, 1, -1)),
                         src.back())};
}

Shapes infer_interpolate_gradient(const Attributes& attributes, const Shapes& inputs) {
  expect_shape("diff_dst", inputs[1],
               infer_interpolate(Attributes(attributes).set(attr::shape(inputs[1])), inputs)[0]);
  return {inputs[0]};
}

PortSchema shape_port(std::string_view name) { return optional(port(name, {s32}, untied)); }

Schema reading_output_shape(Schema schema) {
  schema.reads_output_shape = true;
  return schema;
}

std::vector<AttributeSchema> windowed(std::vector<AttributeSchema> attributes) {
  attributes.insert(
      attributes.begin(),
      {required(attr::strides), required(attr::pads_begin), required(attr::pads_end),
       choice(attr::auto_pad, {"None", "VALID", "SAME_UPPER", "SAME_LOWER"}), data_format()});
  return attributes;
}

std::vector<AttributeSchema> convolving(bool transposed,
                                        std::vector<AttributeSchema> attributes = {}) {
  attributes.insert(
      attributes.begin(),
      {required(attr::dilations),
       {attr::groups(1)},
       choice(attr::weights_format, {transposed ? "XOI" : "XIO", transposed ? "IOX" : "OIX"})});
  return windowed(std::move(attributes));
}

std::vector<AttributeSchema> interpolating() {
  AttributeSchema mode = choice(attr::mode, {"nearest", "linear", "bilinear", "trilinear"});
  mode.presence = AttributeSchema::Presence::required;
  return {mode,
          {attr::sizes({})},
          {attr::scales({})},
          choice(attr::coordinate_transformation_mode, {"half_pixel", "align_corners"}),
          data_format()};
}

}  // namespace

std::vector<Schema> linear() {
  const AttributeSchema rounding = choice(attr::rounding_type, {"floor", "ceil"});
  const TypeList sums{s32, f32, bf16, f16};
  const TypeList poolable{f32, bf16, f16, s32, s16, s8, u8};
  return {
      {MatMul,
       "The matrix product, with NumPy's rules for batches and vectors, plus `bias`",
       {port("src"), port("weights"), optional(port("bias"))},
       {port("dst", floats(), untied)},
       {{attr::transpose_a(false)},
        {attr::transpose_b(false)},
        choice(attr::accumulation_mode, {"strict", "relaxed", "any", "f32", "s32", "f16"})},
       infer_matmul,
       check_matmul},
      {Convolution,
       "Cross-correlation over 1 to 3 spatial axes, plus `bias`. The weights hold all output "
       "channels, and the input channels of one group. A dilation of 1 is dense. All ports have "
       "one float type, or else bytes times s8 give exact sums in s32, with a bias of s32",
       {port("src", {f32, bf16, f16, s8, u8}, untied),
        port("weights", {f32, bf16, f16, s8}, untied), optional(port("bias", sums, untied))},
       {port("dst", sums, untied)},
       convolving(false),
       infer_convolution,
       check_convolution},
      reading_output_shape(
          {ConvolutionBackwardData,
           "The gradient of a Convolution's `src`, whose shape is the attribute `dst_shape` or "
           "else that of the output. The input `dst_shape` is not read",
           {port("diff_dst"), port("weights"), shape_port("dst_shape")},
           {port("diff_src")},
           convolving(false, {{attr::output_padding({})}, {attr::dst_shape({})}}),
           infer_data_gradient}),
      reading_output_shape(
          {ConvolutionBackwardWeights,
           "The gradient of a Convolution's `weights`, whose shape is the attribute "
           "`weights_shape` or else that of the output. The input `weights_shape` is not read",
           {port("src"), port("diff_dst"), shape_port("weights_shape")},
           {port("diff_weights")},
           convolving(false, {{attr::weights_shape({})}}),
           infer_weights_gradient<false>}),
      {BinaryConvolution,
       "A Convolution in one group of bits, which stand for -1 and 1. The padding holds `value`",
       {port("src", {u1}, untied), port("weights", {u1}, untied), optional(port("bias"))},
       {port("dst")},
       windowed({required(attr::dilations),
                 {attr::value(0)},
                 choice(attr::weights_format, {"XIO", "OIX"})}),
       infer_binary_convolution,
       check_padding_value},
      {ConvTranspose,
       "The transpose of a Convolution, plus `bias`. The weights hold all input channels, and the "
       "output channels of one group. Padding crops the result, and `output_padding` extends its "
       "end",
       {port("src"), port("weights"), optional(port("bias"))},
       {port("dst")},
       convolving(true, {{attr::output_padding({})}}),
       infer_conv_transpose},
      {ConvTransposeBackwardData,
       "The gradient of a ConvTranspose's `src`",
       {port("diff_dst"), port("weights")},
       {port("diff_src")},
       convolving(true),
       infer_convolution},
      reading_output_shape(
          {ConvTransposeBackwardWeights,
           "The gradient of a ConvTranspose's `weights`, shaped as for ConvolutionBackwardWeights",
           {port("src"), port("diff_dst"), shape_port("weights_shape")},
           {port("diff_weights")},
           convolving(true, {{attr::weights_shape({})}}),
           infer_weights_gradient<true>}),
      {MaxPoolBackward,
       "Gives each window's gradient to its first NaN, or else to its first largest element",
       {port("src"), port("diff_dst")},
       {port("diff_src")},
       windowed({required(attr::kernel), {attr::dilations({})}}),
       infer_max_pool_gradient},
      reading_output_shape(
          {AvgPoolBackward,
           "The gradient of an AvgPool's `src`, whose shape is the attribute `src_shape` or else "
           "that of the output. The input `src_shape` is not read",
           {port("diff_dst"), shape_port("src_shape")},
           {port("diff_src")},
           windowed({required(attr::kernel), required(attr::exclude_pad), {attr::src_shape({})}}),
           infer_avg_pool_gradient}),
      reading_output_shape(
          {Interpolate,
           "Resizes the spatial axes to the attribute `sizes`, or by `scales` rounding down, or "
           "else to the shape of the output. The input `sizes` is not read. `nearest` rounds "
           "halves up; the other modes are linear on every axis",
           {port("src"), shape_port("sizes")},
           {port("dst")},
           interpolating(),
           infer_interpolate}),
      {InterpolateBackward,
       "The gradient of an Interpolate's `src`",
       {port("src"), port("diff_dst"), shape_port("sizes")},
       {port("diff_src")},
       interpolating(),
       infer_interpolate_gradient},
      {MaxPool,
       "The largest element of each window; NaN if any is. Padding never wins",
       {port("src", poolable)},
       {port("dst", poolable)},
       windowed({required(attr::kernel), {attr::dilations({})}, rounding}),
       infer_pool},
      {AvgPool,
       "The mean of each window. Padding counts as zeros unless `exclude_pad` is set; what "
       "overhangs the padding under `ceil` rounding never counts. Integers round to nearest even",
       {port("src", poolable)},
       {port("dst", poolable)},
       windowed({required(attr::kernel), required(attr::exclude_pad), rounding}),
       infer_pool},
  };
}

}  // namespace tenon::schema
