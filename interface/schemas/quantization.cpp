#include <cmath>

#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

void expect_count(std::string_view what, int64_t found, int64_t channels) {
  if (found != channels && found != 1)
    fail(Status::invalid_shape, "expected ", channels, " ", what, ", found ", found);
}

Shapes infer_static(const Attributes& attributes, const Shapes& inputs) {
  const int64_t channels = element_count(quantization_shape(attributes, inputs[0]));
  expect_count("scales", std::ssize(attributes[attr::scales]), channels);
  if (!attributes[attr::zps].empty())
    expect_count("zps", std::ssize(attributes[attr::zps]), channels);
  return {inputs[0]};
}

Shapes infer_dynamic(const Attributes& attributes, const Shapes& inputs) {
  const Dims shape = quantization_shape(attributes, inputs[0]);
  for (size_t i = 1; i < inputs.size(); ++i) {
    const std::string_view name = i == 1 ? "scales" : "zps";
    if (attributes[attr::qtype] != "per_group")
      expect_count(name, element_count(inputs[i]), element_count(shape));
    else if (element_count(inputs[i]) != 1)
      expect_shape(name, inputs[i], shape);
  }
  return {inputs[0]};
}

Shapes infer_parameters(const Attributes& attributes, const Shapes& inputs) {
  const Dims shape =
      quantization_shape({attr::qtype("per_row"), attr::axis(attributes[attr::axis])}, inputs[0]);
  return {shape, shape};
}

void check_static(const Op& op) {
  const std::vector<float>& scales = op.attributes[attr::scales];
  const Dims& zeros = op.attributes[attr::zps];
  if (op.attributes[attr::qtype] == "per_tensor" && scales.size() != 1)
    fail(Status::invalid_op, "expected one scale for the whole tensor, found ", scales.size());
  if (zeros.size() > 1 && zeros.size() != scales.size())
    fail(Status::invalid_op, "expected as many zps as the ", scales.size(), " scales, found ",
         zeros.size());
  if (op.kind == Quantize &&
      std::ranges::any_of(scales, [](float scale) { return !std::isfinite(1 / scale); }))
    fail(Status::invalid_op, "expected scales that can be divided by, found 0 or NaN");
}

}  // namespace

std::vector<Schema> quantization() {
  const PortSchema zeros = optional(port("zps", {s8, u8, s4, u4, s32}, untied));
  const TypeList codes{s8, u8, s16, s32, f8_e4m3, f8_e5m2};
  const AttributeSchema qtype = choice(attr::qtype, {"per_tensor", "per_channel"});
  const std::vector<AttributeSchema> fixed{
      required(attr::scales), {attr::zps({})}, qtype, {attr::axis(1)}};
  return {
      {Quantize,
       "`x / scale + zp`, rounded to the nearest code with ties to even. Integers saturate; "
       "f8_e5m2 overflows to infinity, and f8_e4m3 to NaN",
       {port("src", {f32})},
       {port("dst", codes, untied)},
       fixed,
       infer_static,
       check_static},
      {Dequantize,
       "`(x - zp) * scale`",
       {port("src", codes, untied)},
       {port("dst", {f32})},
       fixed,
       infer_static,
       check_static},
      {DynamicQuantize,
       "As Quantize, with scales and zero points that are tensors. With `per_row`, each line along "
       "`axis` has its own",
       {port("src", {f32}), port("scales", {f32}), zeros},
       {port("dst", {s8, u8, s16, s32}, untied)},
       {choice(attr::qtype, {"per_tensor", "per_channel", "per_row"}), {attr::axis(1)}},
       infer_dynamic},
      {DynamicDequantize,
       "As Dequantize, with scales and zero points that are tensors. With `per_group`, each of "
       "them "
       "serves a block of `group_shape`",
       {port("src", {s8, u8, s16, s32, s4, u4}, untied), port("scales"), zeros},
       {port("dst")},
       {choice(attr::qtype, {"per_tensor", "per_channel", "per_row", "per_group"}),
        {attr::axis(1)},
        {attr::group_shape({})}},
       infer_dynamic},
      {QuantizationParameters,
       "For each line along `axis`, the scale and zero point that fit its range into s8. If "
       "`symmetric`, the largest magnitude gets the code 127. Otherwise the range, widened to "
       "hold 0, spans all 256 codes. A line of zeros has scale 1 and zero point 0",
       {port("src", {f32})},
       {port("scales", {f32}), optional(port("zps", {s8}, untied))},
       {{attr::axis(-1)}, {attr::symmetric(true)}},
       infer_parameters},
  };
}

}  // namespace tenon::schema
