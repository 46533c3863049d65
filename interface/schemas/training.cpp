// The ops of training: gradients of elementwise ops and of norms, and Dropout.

#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Shapes infer_gradient(const Attributes& /*attributes*/, const Shapes& inputs) {
  expect_shape("the second input", inputs[1], inputs[0]);
  return {inputs[0]};
}

Shapes infer_softmax_gradient(const Attributes& attributes, const Shapes& inputs) {
  positive_axis(attributes[attr::axis], rank_of(inputs[0]));
  return infer_gradient(attributes, inputs);
}

Dims channel_vector(const Attributes& attributes, const Dims& src) {
  return {src[channels_last_order(attributes, rank_of(src)).back()]};
}

Shapes infer_bias_gradient(const Attributes& attributes, const Shapes& inputs) {
  return {channel_vector(attributes, inputs[0])};
}

Shapes infer_prelu(const Attributes& attributes, const Shapes& inputs) {
  if (!broadcasts_to(slope_shape(attributes, inputs[1], rank_of(inputs[0])), inputs[0]))
    fail(Status::invalid_shape, "slope ", inputs[1], " does not broadcast to src ", inputs[0]);
  if (inputs.size() > 2) expect_shape("diff_dst", inputs[2], inputs[0]);
  return {inputs[0], inputs[1]};
}

Shapes infer_batch_norm(const Attributes& attributes, const Shapes& inputs) {
  constexpr std::array names{"mean", "variance", "gamma", "beta"};
  const Dims vector = channel_vector(attributes, inputs[0]);
  for (size_t i = 1; i < inputs.size(); ++i) expect_shape(names.at(i - 1), inputs[i], vector);
  return {inputs[0], vector, vector, vector, vector};
}

Shapes infer_batch_norm_gradient(const Attributes& attributes, const Shapes& inputs) {
  expect_shape("diff_dst", inputs[1], inputs[0]);
  return infer_batch_norm(attributes, {inputs.begin() + 1, inputs.end()});
}

Shapes infer_layer_norm_gradient(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  Shapes forward_inputs{src};
  forward_inputs.insert(forward_inputs.end(), inputs.begin() + 4, inputs.end());
  const Dims statistic = schema_of(LayerNorm).infer(attributes, forward_inputs)[1];
  expect_shape("diff_dst", inputs[1], src);
  expect_shape("mean", inputs[2], statistic);
  expect_shape("variance", inputs[3], statistic);
  const Dims gamma = inputs.size() > 4 ? inputs[4] : slice(src, rank_of(statistic), rank_of(src));
  return {src, gamma, inputs.size() > 5 ? inputs[5] : gamma};
}

Shapes infer_dropout(const Attributes& /*attributes*/, const Shapes& inputs) {
  constexpr std::array names{"seed", "offset", "probability"};
  for (size_t i = 1; i < inputs.size(); ++i)
    expect_shape(names.at(i - 1), inputs[i], Dims(inputs[i].size(), 1));
  return {inputs[0], inputs[0]};
}

void check_batch_norm(const Op& op) {
  if (op.inputs.size() == 4)
    fail(Status::invalid_op, "expected gamma and beta together, found gamma alone");
}

void check_layer_norm_gradient(const Op& op) {
  if (op.attributes[attr::use_affine] && op.outputs.size() != 3)
    fail(Status::invalid_op, "expected outputs diff_gamma and diff_beta, as use_affine is set");
}

void check_softmax_gradient(const Op& op) {
  if (op.outputs[0].type != op.inputs[0].type && op.outputs[0].type != f32)
    fail(Status::invalid_op, "expected diff_src to be like diff_dst or f32, found ",
         op.outputs[0].type);
}

Schema gradient(OpKind kind, std::string_view summary,
                std::vector<AttributeSchema> attributes = {}) {
  return {kind,
          summary,
          {port("src"), port("diff_dst")},
          {port("diff_src")},
          std::move(attributes),
          infer_gradient};
}

// The gradient of a function whose slope can be told from its result.
Schema gradient_from_either(OpKind kind, std::string_view summary,
                            std::vector<AttributeSchema> attributes = {}) {
  attributes.push_back({attr::use_dst(true)});
  Schema schema = gradient(kind, summary, std::move(attributes));
  schema.inputs[0].name = "src_or_dst";
  return schema;
}

}  // namespace

std::vector<Schema> training() {
  const std::vector norm_gradients{port("diff_src"), optional(parameter("diff_gamma")),
                                   optional(parameter("diff_beta"))};
  return {
      gradient(AbsBackward, "The gradient of Abs; 0 at 0"),
      gradient(GELUBackward, "The gradient of GELU",
               {choice(attr::mode, {"gelu_erf", "gelu_tanh"})}),
      gradient(HardSigmoidBackward, "The gradient of HardSigmoid; 0 at both corners",
               {required(attr::alpha), required(attr::beta)}),
      gradient(HardSwishBackward, "The gradient of HardSwish; at a corner, that of the outer side"),
      gradient(MishBackward, "The gradient of Mish"),
      gradient(SoftPlusBackward, "The gradient of SoftPlus", {{attr::beta(1)}}),
      gradient_from_either(ClampBackward, "The gradient of Clamp; 0 at both bounds",
                           {required(attr::min), required(attr::max)}),
      gradient_from_either(EluBackward, "The gradient of Elu, from its result if `use_dst`",
                           {required(attr::alpha)}),
      gradient_from_either(ReLUBackward, "The gradient of ReLU; 0 at 0"),
      gradient_from_either(SigmoidBackward,
                           "The gradient of Sigmoid, from its result if `use_dst`"),
      gradient_from_either(SqrtBackward, "The gradient of Sqrt, from its result if `use_dst`"),
      gradient_from_either(TanhBackward, "The gradient of Tanh, from its result if `use_dst`"),
      {PReLU,
       "`x` if `x > 0`, else `slope * x`. A vector of slopes lies along the channel axis if "
       "`per_channel_broadcast`; others broadcast by NumPy's rule",
       {port("src"), port("slope")},
       {port("dst")},
       {data_format(), {attr::per_channel_broadcast(true)}},
       infer_prelu},
      {PReLUBackward,
       "The gradients of PReLU. A vector of slopes lies along the channel axis",
       {port("src"), port("slope"), port("diff_dst")},
       {port("diff_src"), port("diff_slope")},
       {data_format()},
       infer_prelu},
      {BiasAddBackward,
       "The sum over all axes but that of the channels",
       {port("diff_dst")},
       {port("diff_bias")},
       {data_format()},
       infer_bias_gradient},
      {Dropout,
       "Zeroes each element with `probability`, and divides the others by `1 - probability`. "
       "Elements draw from Philox4x32-10 in row-major order. `mask` is 1 where they are kept",
       {port("src"), port("seed", {s64}, untied), port("offset", {s64}, untied),
        port("probability", {f32}, untied)},
       {port("dst"), optional(port("mask", {u8}, untied))},
       {},
       infer_dropout},
      {BatchNormForwardTraining,
       "Normalises each channel by the batch's own mean and biased variance. A running statistic "
       "is `momentum * given + (1 - momentum) * batch`",
       {port("src"), parameter("mean"), parameter("variance"), optional(parameter("gamma")),
        optional(parameter("beta"))},
       {port("dst"), parameter("running_mean"), parameter("running_variance"),
        parameter("batch_mean"), parameter("batch_variance")},
       {required(attr::epsilon), {attr::momentum(0.5F)}, data_format()},
       infer_batch_norm,
       check_batch_norm},
      {BatchNormTrainingBackward,
       "The gradients of BatchNormForwardTraining, from the batch's statistics",
       {port("src"), port("diff_dst"), parameter("mean"), parameter("variance"),
        optional(parameter("gamma"))},
       norm_gradients,
       {required(attr::epsilon), data_format()},
       infer_batch_norm_gradient},
      {LayerNormBackward,
       "The gradients of LayerNorm, from its statistics",
       {port("src"), port("diff_dst"), parameter("mean"), parameter("variance"),
        optional(parameter("gamma")), optional(parameter("beta"))},
       norm_gradients,
       {{attr::begin_norm_axis(-1)}, {attr::use_affine(true)}, {attr::epsilon(1e-5F)}},
       infer_layer_norm_gradient,
       check_layer_norm_gradient},
      {SoftMaxBackward,
       "`dst * (diff_dst - sum(dst * diff_dst))` along `axis`",
       {port("diff_dst"), port("dst")},
       {port("diff_src", floats(), untied)},
       {{attr::axis(1)}},
       infer_softmax_gradient,
       check_softmax_gradient},
      {LogSoftmaxBackward,
       "`diff_dst - exp(dst) * sum(diff_dst)` along `axis`",
       {port("diff_dst"), port("dst")},
       {port("diff_src")},
       {{attr::axis(-1)}},
       infer_softmax_gradient},
  };
}

}  // namespace tenon::schema
