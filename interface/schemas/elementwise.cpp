#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Dims broadcast_pair(const Attributes& attributes, const Dims& a, const Dims& b) {
  if (attributes[attr::auto_broadcast] == "none" && a != b)
    fail(Status::invalid_shape, "shapes ", a, " and ", b, " differ, and auto_broadcast is none");
  if (auto shape = broadcast(a, b)) return *shape;
  fail(Status::invalid_shape, "shapes ", a, " and ", b, " do not broadcast");
}

Shapes infer_binary(const Attributes& attributes, const Shapes& inputs) {
  return {broadcast_pair(attributes, inputs[0], inputs[1])};
}

Shapes infer_select(const Attributes& attributes, const Shapes& inputs) {
  return {broadcast_pair(attributes, inputs[0], broadcast_pair(attributes, inputs[1], inputs[2]))};
}

Shapes infer_bias_add(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  expect_shape("bias", inputs[1], {src[channels_last_order(attributes, rank_of(src)).back()]});
  return {src};
}

Shapes infer_gen_index(const Attributes& attributes, const Shapes& inputs) {
  positive_axis(attributes[attr::axis], rank_of(inputs[0]));
  return {inputs[0]};
}

AttributeSchema auto_broadcast() { return choice(attr::auto_broadcast, {"numpy", "none"}); }

Schema unary(OpKind kind, std::string_view summary, std::vector<AttributeSchema> attributes = {}) {
  return {kind, summary, {port("src")}, {port("dst")}, std::move(attributes), same_shape};
}

// Integers are taken as the numbers that they are. Results round to nearest even, and saturate.
Schema also_on_integers(Schema schema) {
  for (auto* ports : {&schema.inputs, &schema.outputs})
    for (PortSchema& each : *ports) each.types.append_range(TypeList{s32, s8, u8});
  return schema;
}

void check_s64(const Op& op) {
  const auto is_s64 = [](const LogicalTensor& tensor) { return tensor.type == s64; };
  if (std::ranges::count_if(op.inputs, is_s64) != (is_s64(op.outputs[0]) ? 2 : 0))
    fail(Status::invalid_op, "expected all of a, b and dst to be s64, or none");
}

Schema comparison(OpKind kind, std::string_view summary) {
  const TypeList types{f32, bf16, f16, s32, s64};
  return {kind,
          summary,
          {port("a", types), port("b", types)},
          {port("dst", {boolean}, untied)},
          {auto_broadcast()},
          infer_binary};
}

Schema binary(OpKind kind, std::string_view summary, const TypeList& types, char tie) {
  return {kind,
          summary,
          {port("a", types, tie), port("b", types, tie)},
          {port("dst", types, tie)},
          {auto_broadcast()},
          infer_binary,
          check_s64};
}

}  // namespace

std::vector<Schema> elementwise() {
  const TypeList numbers{f32, bf16, f16, s32, s64};
  const TypeList floats_or_s64{f32, bf16, f16, s64};
  const TypeList selectable{f32, bf16, f16, s64, boolean};
  return {
      also_on_integers(unary(Abs, "`abs(x)`")),
      also_on_integers(
          unary(Clamp, "`min(max(x, min), max)`", {required(attr::min), required(attr::max)})),
      unary(Cos, "`cos(x)`"),
      unary(Elu, "`x` if `x > 0`, else `alpha * (exp(x) - 1)`", {required(attr::alpha)}),
      unary(Exp, "`exp(x)`"),
      unary(GELU, "`x` times the normal distribution function of `x`, or its tanh approximation",
            {choice(attr::mode, {"gelu_erf", "gelu_tanh"})}),
      unary(HardSigmoid, "`clamp(alpha * x + beta, 0, 1)`",
            {required(attr::alpha), required(attr::beta)}),
      unary(HardSwish, "`x * clamp(x / 6 + 0.5, 0, 1)`"),
      also_on_integers(
          unary(LeakyReLU, "`x` if `x > 0`, else `alpha * x`", {required(attr::alpha)})),
      unary(Log, "The natural logarithm"),
      unary(Mish, "`x * tanh(log(1 + exp(x)))`"),
      unary(Pow, "`x` to the power `beta`", {required(attr::beta)}),
      unary(Reciprocal, "`1 / x`"),
      also_on_integers(unary(ReLU, "`max(x, 0)`")),
      unary(Round, "The nearest integer, with ties to even"),
      unary(Rsqrt, "`1 / sqrt(x)`"),
      unary(Sigmoid, "`1 / (1 + exp(-x))`"),
      unary(Sin, "`sin(x)`"),
      unary(SoftPlus, "`log(1 + exp(beta * x)) / beta`", {{attr::beta(1)}}),
      unary(Sqrt, "The square root"),
      also_on_integers(unary(Square, "`x * x`")),
      unary(Tanh, "`tanh(x)`"),

      binary(Add, "`a + b`", numbers, untied),
      binary(Subtract, "`a - b`", numbers, untied),
      binary(Multiply, "`a * b`", floats_or_s64, untied),
      binary(Divide, "`a / b`", floats(), untied),
      also_on_integers(
          binary(Maximum, "The larger of `a` and `b`; NaN if either is", floats_or_s64, 'T')),
      also_on_integers(
          binary(Minimum, "The smaller of `a` and `b`; NaN if either is", floats_or_s64, 'T')),
      binary(SquaredDifference, "`(a - b)^2`", floats(), 'T'),
      comparison(Equal, "`a == b`"),
      comparison(NotEqual, "`a != b`"),
      comparison(Greater, "`a > b`"),
      comparison(GreaterEqual, "`a >= b`"),
      comparison(Less, "`a < b`"),
      comparison(LessEqual, "`a <= b`"),
      binary(LogicalAnd, "`a and b`", {boolean}, 'T'),
      binary(LogicalOr, "`a or b`", {boolean}, 'T'),
      {LogicalNot, "`not x`", {port("src", {boolean})}, {port("dst", {boolean})}, {}, same_shape},
      {Select,
       "`a` where `cond` is true, else `b`",
       {port("cond", {boolean}, untied), port("a", selectable), port("b", selectable)},
       {port("dst", selectable)},
       {auto_broadcast()},
       infer_select},
      {BiasAdd,
       "Adds a vector along the channel axis",
       {port("src"), port("bias")},
       {port("dst")},
       {data_format()},
       infer_bias_add},
      {GenIndex,
       "Each element's coordinate on `axis`; the values of `src` are not read",
       {port("src")},
       {port("dst", {s32}, untied)},
       {required(attr::axis)},
       infer_gen_index},
  };
}

}  // namespace tenon::schema
