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

Shapes infer_convolution(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], 3, 5);
  const int64_t rank = rank_of(inputs[0]);
  expect_rank("weights", inputs[1], rank, rank);
  const Dims order = channels_last_order(attributes, rank);
  const Dims src = permuted(inputs[0], order);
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
  return {permuted(joined(joined({src[0]}, window.output), {channels}), inverse(order))};
}

Shapes infer_pool(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], 3, 5);
  const Dims order = channels_last_order(attributes, rank_of(inputs[0]));
  const Dims src = permuted(inputs[0], order);
  const Window window = window_of(attributes, slice(src, 1, -1), attributes[attr::kernel]);
  return {permuted(joined(joined({src[0]}, window.output), {src.back()}), inverse(order))};
}

std::vector<AttributeSchema> windowed(std::vector<AttributeSchema> attributes) {
  attributes.insert(
      attributes.begin(),
      {required(attr::strides), required(attr::pads_begin), required(attr::pads_end),
       choice(attr::auto_pad, {"None", "VALID", "SAME_UPPER", "SAME_LOWER"}), data_format()});
  return attributes;
}

}  // namespace

std::vector<Schema> linear() {
  const AttributeSchema rounding = choice(attr::rounding_type, {"floor", "ceil"});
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
       "channels, and the input channels of one group. A dilation of 1 is dense",
       {port("src"), port("weights"), optional(port("bias"))},
       {port("dst")},
       windowed({required(attr::dilations),
                 {attr::groups(1)},
                 choice(attr::weights_format, {"XIO", "OIX"})}),
       infer_convolution},
      {MaxPool,
       "The largest element of each window; NaN if any is. Padding never wins",
       {port("src")},
       {port("dst")},
       windowed({required(attr::kernel), {attr::dilations({})}, rounding}),
       infer_pool},
      {AvgPool,
       "The mean of each window. Padding counts as zeros unless `exclude_pad` is set; what "
       "overhangs the padding under `ceil` rounding never counts",
       {port("src")},
       {port("dst")},
       windowed({required(attr::kernel), required(attr::exclude_pad), rounding}),
       infer_pool},
  };
}

}  // namespace tenon::schema
