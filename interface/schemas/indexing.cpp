#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

const Dims& shape_attribute(const Attributes& attributes) {
  const Dims& shape = attributes[attr::shape];
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    fail(Status::invalid_shape, "expected no negative extent, found shape ", shape);
  return shape;
}

Shapes infer_scalar(const Attributes& /*attributes*/, const Shapes& /*inputs*/) { return {{}}; }

Shapes infer_range(const Attributes& attributes, const Shapes& /*inputs*/) {
  const Dims& shape = shape_attribute(attributes);
  const int64_t steps = std::max<int64_t>(element_count(shape) - 1, 0);
  const int64_t start = attributes[attr::start];
  const int64_t step = attributes[attr::step];
  __extension__ const __int128 last = start + (static_cast<__int128>(step) * steps);
  if (last != static_cast<int64_t>(last))
    fail(Status::invalid_shape, "start ", start, " and step ", step, " overflow s64 within shape ",
         shape);
  return {shape};
}

Shapes infer_expand(const Attributes& attributes, const Shapes& inputs) {
  const Dims& shape = shape_attribute(attributes);
  if (!broadcasts_to(inputs[0], shape))
    fail(Status::invalid_shape, "cannot expand ", inputs[0], " to ", shape);
  return {shape};
}

Shapes infer_slice(const Attributes& attributes, const Shapes& inputs) {
  Dims dst = inputs[0];
  const Cut cut = cut_of(attributes, dst);
  dst[cut.axis] = cut.count;
  return {dst};
}

void check_slice(const Op& op) {
  if (op.attributes[attr::step] < 1)
    fail(Status::invalid_op, "expected a step of at least 1, found ", op.attributes[attr::step]);
}

Shapes infer_pad(const Attributes& attributes, const Shapes& inputs) {
  Dims dst = inputs[0];
  for (const auto key : {attr::pads_begin, attr::pads_end}) {
    const Dims& pads = attributes[key];
    if (pads.size() != dst.size())
      fail(Status::invalid_shape, "expected ", key.name, " for each of ", dst.size(),
           " axes, found ", pads);
    for (size_t axis = 0; axis < dst.size(); ++axis)
      if (pads[axis] < 0 || __builtin_add_overflow(dst[axis], pads[axis], &dst[axis]))
        fail(Status::invalid_shape, key.name, " ", pads, " is negative or too large");
  }
  element_count(dst);  // Refuses an overflow.
  return {dst};
}

Shapes infer_gather(const Attributes& attributes, const Shapes& inputs) {
  return {gathered_shape(inputs, positive_axis(attributes[attr::axis], rank_of(inputs[0])))};
}

}  // namespace

std::vector<Schema> indexing() {
  const TypeList whole_bytes{f32, bf16, f16, s64, s32, s16, s8, u8, boolean};
  const PortSchema src = port("src", whole_bytes);
  const PortSchema dst = port("dst", whole_bytes);
  return {
      {Constant,
       "The scalar `value`. Unlike an input, it becomes part of the code that uses it",
       {},
       {port("dst", {f32, bf16, f16, boolean})},
       {required(attr::value)},
       infer_scalar},
      {Range,
       "`start + step * i`, where `i` counts through `shape` in row-major order",
       {},
       {port("dst", {s64})},
       {required(attr::shape), {attr::start(0)}, {attr::step(1)}},
       infer_range},
      {Expand, "`src`, broadcast to `shape`", {src}, {dst}, {required(attr::shape)}, infer_expand},
      {Slice,
       "`src[start:stop:step]` on `axis`. As in Python, a negative bound counts from the end, and "
       "one beyond an end stops there",
       {src},
       {dst},
       {required(attr::axis), required(attr::start), required(attr::stop), {attr::step(1)}},
       infer_slice,
       check_slice},
      {Pad,
       "`src`, with `pads_begin` elements before it and `pads_end` after it on each axis. They "
       "hold `value`, rounded to the type",
       {src},
       {dst},
       {required(attr::pads_begin), required(attr::pads_end), {attr::value(0)}},
       infer_pad},
      {Gather,
       "Each `indices` picks positions on one axis of `src`, from `axis` on. They are broadcast "
       "together, and their shape takes the place of those axes. With `from_end`, a negative index "
       "counts from the end. An index out of range fails the execution",
       {src, port("indices", {s64}, untied)},
       {dst},
       {required(attr::axis), {attr::from_end(false)}},
       infer_gather,
       nullptr,
       true},
  };
}

}  // namespace tenon::schema
