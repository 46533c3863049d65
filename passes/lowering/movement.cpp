#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

// Where elements lie is for the layout pass to say, so a Reorder is no op at all.
Results same_elements(const Site& op) { return {op.out.reshape(op[0], op.result().shape)}; }

Results transpose(const Site& op) {
  return {op.out.permute(op[0], transpose_order(op.attributes, op.rank(0)))};
}

Results concat(const Site& op) {
  return {op.out.add(ir::Concat{positive_axis(op[attr::axis], op.rank(0))}, op.node.inputs,
                     op.result())};
}

Results pad(const Site& op) {
  if (op.shape(0) == op.result().shape) return same_elements(op);
  return {op.out.add(ir::Pad{op[attr::pads_begin], op[attr::pads_end], op[attr::value]}, {op[0]},
                     op.result())};
}

Results constant(const Site& op) {
  const ValueId number = op.out.add(ir::Literal{{op[attr::value]}}, {}, {DataType::f32, {}});
  if (op.result().type != DataType::boolean) return {op.out.convert(number, op.result().type)};
  Formula f;
  return {op.out.add(f, op[attr::value] == 0 ? 0.0F : 1.0F, op.result())};
}

Results range(const Site& op) {
  return {op.out.add(ir::Sequence{op[attr::start], op[attr::step]}, {}, op.result())};
}

Results expand(const Site& op) {
  if (element_count(op.shape(0)) == element_count(op.result().shape)) return same_elements(op);
  return {op.out.add(ir::copy_op(), {op[0]}, op.result())};
}

Results part(const Site& op) {
  const Cut cut = cut_of(op.attributes, op.shape(0));
  const int64_t step = cut.count > 1 ? op[attr::step] : 1;
  return {op.out.add(ir::Slice{cut.axis, cut.start, step}, {op[0]}, op.result())};
}

Results gather(const Site& op) {
  return {op.out.add(ir::Gather{positive_axis(op[attr::axis], op.rank(0)), op[attr::from_end]},
                     op.node.inputs, op.result())};
}

}  // namespace

std::vector<Row> movement() {
  using enum OpKind;
  return {{Concat, concat},
          {Constant, constant},
          {Expand, expand},
          {Gather, gather},
          {Pad, pad},
          {Range, range},
          {Reorder, same_elements},
          {Slice, part},
          {StaticReshape, same_elements},
          {StaticTranspose, transpose}};
}

}  // namespace tenon::passes::lowering
