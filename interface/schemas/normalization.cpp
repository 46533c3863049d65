#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

void expect_channel_vectors(const Shapes& inputs, int64_t channels) {
  constexpr std::array names{"gamma", "beta", "mean", "variance"};
  for (size_t i = 1; i < inputs.size(); ++i) expect_shape(names.at(i - 1), inputs[i], {channels});
}

Shapes infer_batch_norm(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  expect_channel_vectors(inputs, src[channels_last_order(attributes, rank_of(src)).back()]);
  return {src};
}

Shapes infer_group_norm(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  const int64_t channels = src[channels_last_order(attributes, rank_of(src)).back()];
  const int64_t groups = attributes[attr::groups];
  if (groups < 1 || channels % groups != 0)
    fail(Status::invalid_shape, groups, " groups do not divide ", channels, " channels");
  expect_channel_vectors(inputs, channels);
  return {src, {src[0], groups}, {src[0], groups}};
}

Shapes infer_layer_norm(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  const int64_t begin = positive_axis(attributes[attr::begin_norm_axis], rank_of(src));
  const Dims normalized = slice(src, begin, rank_of(src));
  for (size_t i = 1; i < inputs.size(); ++i)
    if (inputs[i] != Dims{element_count(normalized)})
      expect_shape(i == 1 ? "gamma" : "beta", inputs[i], with_rank(normalized, rank_of(inputs[i])));
  return {src, slice(src, 0, begin), slice(src, 0, begin)};
}

Shapes infer_softmax(const Attributes& attributes, const Shapes& inputs) {
  Dims stats = inputs[0];
  stats[positive_axis(attributes[attr::axis], rank_of(stats))] = 1;
  return {inputs[0], stats};
}

Shapes infer_reduction(const Attributes& attributes, const Shapes& inputs) {
  const Dims axes = reduced_axes(attributes, rank_of(inputs[0]));
  Dims dst;
  for (int64_t axis = 0; axis < rank_of(inputs[0]); ++axis) {
    const bool reduced = std::ranges::binary_search(axes, axis);
    if (!reduced || attributes[attr::keep_dims]) dst.push_back(reduced ? 1 : inputs[0][axis]);
  }
  return {dst};
}

void check_norm_ports(const Op& op) {
  if (op.inputs.size() == 2)
    fail(Status::invalid_op, "expected gamma and beta together, found gamma alone");
  if (op.attributes[attr::keep_stats] && op.outputs.size() != 3)
    fail(Status::invalid_op, "expected outputs mean and variance, as keep_stats is set");
}

void check_softmax(const Op& op) {
  const DataType src = op.inputs[0].type;
  const DataType dst = op.outputs[0].type;
  if (src != dst && src != f32 && dst != f32)
    fail(Status::invalid_op, "expected src and dst to be alike or one to be f32, found ", src,
         " and ", dst);
}

void check_reduction(const Op& op) {
  if (op.attributes[attr::axes].empty())
    fail(Status::invalid_op, "it needs attribute axes, with at least one axis");
}

Schema norm_with_stats(OpKind kind, std::string_view summary,
                       std::vector<AttributeSchema> attributes, decltype(Schema::infer) infer) {
  attributes.push_back({attr::keep_stats(true)});
  attributes.push_back({attr::use_affine(true)});
  attributes.push_back({attr::epsilon(1e-5F)});
  return {kind,
          summary,
          {port("src"), optional(parameter("gamma")), optional(parameter("beta"))},
          {port("dst"), optional(parameter("mean")), optional(parameter("variance"))},
          std::move(attributes),
          infer,
          check_norm_ports};
}

Schema reduction(OpKind kind, std::string_view summary) {
  return {kind,
          summary,
          {port("src")},
          {port("dst")},
          {{attr::axes({})}, {attr::keep_dims(false)}},
          infer_reduction,
          check_reduction};
}

}  // namespace

std::vector<Schema> normalization() {
  return {
      {BatchNormInference,
       "`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, for each channel",
       {port("src"), parameter("gamma"), parameter("beta"), parameter("mean"),
        parameter("variance")},
       {port("dst")},
       {required(attr::epsilon), data_format()},
       infer_batch_norm},
      norm_with_stats(
          LayerNorm,
          "Normalises over the axes from `begin_norm_axis` on, then applies `gamma` and `beta`",
          {{attr::begin_norm_axis(-1)}}, infer_layer_norm),
      norm_with_stats(
          GroupNorm,
          "Normalises each group of channels of each sample, then applies `gamma` and `beta`",
          {required(attr::groups), data_format()}, infer_group_norm),
      {RMSNorm,
       "`gamma * x / sqrt(mean(x^2) + epsilon)`, over the axes from `begin_norm_axis` on",
       {port("src"), optional(parameter("gamma"))},
       {port("dst")},
       {{attr::begin_norm_axis(-1)}, {attr::epsilon(1e-5F)}},
       infer_layer_norm},
      {SoftMax,
       "`exp(x) / sum(exp(x))` along `axis`. A row of all -inf gives NaN, or zeros with "
       "`inf_as_zero`. `stats` is `log(sum(exp(x)))`",
       {port("src")},
       {port("dst", floats(), untied), optional(port("stats", {f32}, untied))},
       {{attr::axis(1)}, choice(attr::mode, {"none", "inf_as_zero"})},
       infer_softmax,
       check_softmax},
      {LogSoftmax,
       "`x - log(sum(exp(x)))` along `axis`",
       {port("src")},
       {port("dst")},
       {{attr::axis(-1)}},
       infer_softmax},

      reduction(ReduceL1, "The sum of absolute values over `axes`"),
      reduction(ReduceL2, "The square root of the sum of squares over `axes`"),
      reduction(ReduceMax, "The largest element over `axes`; NaN if any is"),
      reduction(ReduceMean, "The mean over `axes`"),
      reduction(ReduceMin, "The smallest element over `axes`; NaN if any is"),
      reduction(ReduceProd, "The product over `axes`"),
      reduction(ReduceSum, "The sum over `axes`"),
  };
}

}  // namespace tenon::schema
