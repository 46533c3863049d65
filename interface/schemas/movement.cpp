#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Shapes infer_reshape(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  const Dims& wanted = attributes[attr::shape];
  const auto refuse = [&](std::string_view why) {
    fail(Status::invalid_shape, "cannot reshape ", src, " to ", wanted, ": ", why);
  };
  Dims dst = wanted;
  for (size_t i = 0; i < dst.size(); ++i) {
    if (dst[i] < -1) refuse("an extent is below -1");
    if (dst[i] != 0 || !attributes[attr::special_zero]) continue;
    if (i >= src.size()) refuse("a 0 has no axis to copy");
    dst[i] = src[i];
  }
  if (std::ranges::count(dst, -1) > 1) refuse("only one extent may be -1");
  if (const auto free = std::ranges::find(dst, -1); free != dst.end()) {
    *free = 1;
    if (element_count(dst) == 0) refuse("the -1 could be any extent");
    *free = element_count(src) / element_count(dst);
  }
  if (element_count(dst) != element_count(src)) refuse("the numbers of elements differ");
  return {dst};
}

Shapes infer_transpose(const Attributes& attributes, const Shapes& inputs) {
  return {permuted(inputs[0], transpose_order(attributes, rank_of(inputs[0])))};
}

Shapes infer_concat(const Attributes& attributes, const Shapes& inputs) {
  Dims dst = inputs[0];
  const int64_t axis = positive_axis(attributes[attr::axis], rank_of(dst));
  for (size_t i = 1; i < inputs.size(); ++i) {
    expect_rank(cat("input ", i), inputs[i], rank_of(dst), rank_of(dst));
    Dims expected = dst;
    expected[axis] = inputs[i][axis];
    expect_shape(cat("input ", i), inputs[i], expected);
    dst[axis] += inputs[i][axis];
    element_count(dst);  // Refuses an overflow.
  }
  return {dst};
}

void check_cast(const Op& op) {
  if (op.outputs[0].type == s64 && std::ranges::contains(floats(), op.inputs[0].type))
    fail(Status::invalid_op, "expected an integer or a boolean for s64, found ", op.inputs[0].type);
}

}  // namespace

std::vector<Schema> movement() {
  const PortSchema src = port("src", any_type());
  const PortSchema dst = port("dst", any_type());
  PortSchema foreign = port("any", any_type(), untied);
  foreign.types.push_back(undef);
  return {
      {StaticReshape,
       "The same elements in row-major order, in another shape. One extent may be -1. With "
       "`special_zero`, a 0 copies the extent of the same axis of `src`",
       {src},
       {dst},
       {required(attr::shape), required(attr::special_zero)},
       infer_reshape},
      {StaticTranspose,
       "Axis `i` of `dst` is axis `order[i]` of `src`. An empty order reverses the axes",
       {src},
       {dst},
       {required(attr::order)},
       infer_transpose},
      {Concat,
       "Joins its inputs along `axis`",
       {src},
       {dst},
       {required(attr::axis)},
       infer_concat,
       nullptr,
       true},
      {Reorder, "The same values, in the strides of `dst`", {src}, {dst}, {}, same_shape},
      {TypeCast,
       "The nearest value of the type of `dst`, with ties to even. All but 0 is true. Only "
       "integers and booleans become s64",
       {port("src", {f32, bf16, f16, s64, s32, s8, u8, boolean})},
       {port("dst", {f32, bf16, f16, s64, boolean}, untied)},
       {},
       same_shape,
       check_cast},
      {End, "Marks a tensor as needed outside the graph", {foreign}, {}, {}, nullptr},
      {Wildcard,
       "Stands for an op that the framework runs",
       {optional(foreign)},
       {optional(foreign)},
       {},
       nullptr,
       nullptr,
       true},
  };
}

}  // namespace tenon::schema
