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

}  // namespace

std::vector<Row> movement() {
  using enum OpKind;
  return {{Concat, concat},
          {Reorder, same_elements},
          {StaticReshape, same_elements},
          {StaticTranspose, transpose}};
}

}  // namespace tenon::passes::lowering
