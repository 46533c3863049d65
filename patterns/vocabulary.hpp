#pragma once

#include "patterns/pattern.hpp"

// The words that patterns are written in. Where a spec op and an internal op mean the same, one
// word matches both, so carving and fusing share their definitions.
namespace tenon::patterns {

template <class... Ops>
bool is(const ir::Node& node) {
  return ((node.as<Ops>() != nullptr) || ...);
}

template <OpKind... kinds>
bool is_spec(const ir::Node& node) {
  const auto* spec = node.as<ir::Spec>();
  return spec != nullptr && ((spec->kind == kinds) || ...);
}

/// Whether the node applies `fn` to its inputs, in order, and does nothing else.
bool computes(const ir::Node& node, ir::Fn fn);
/// Whether each position of the result depends only on the same position of the inputs.
bool is_pointwise(const ir::Node& node);

Pattern mul(Pattern a, Pattern b);
Pattern sigmoid(Pattern x);
/// `x * sigmoid(x)`, in either order.
Pattern swish(Capture x);

Pattern matmul(Pattern a = any(), Pattern b = any());
Pattern convolution(Pattern x = any(), Pattern weights = any());
Pattern pool(Pattern x = any());
/// A pointwise op that takes `x` as any of its inputs.
Pattern post_op(Pattern x);

}  // namespace tenon::patterns
