// Moves that work element by element, on floats, integers and booleans.

#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

Tensor either_way(Draft& d, OpKind kind, const Tensor& x, const Tensor& other,
                  DataType type = undef) {
  return d.op(kind, d.one_in(3) ? std::vector{other, x} : std::vector{x, other}, {}, type);
}

Tensor binary(Draft& d, const Tensor& x) {
  const Tensor other =
      d.one_in(8) ? d.number(x.type, d.pick({0.0F, 1.0F, -1.0F, 0.5F, 3.0F})) : d.partner_of(x);
  return either_way(
      d, d.pick({Add, Add, Add, Subtract, Multiply, Multiply, Maximum, Minimum, SquaredDifference}),
      x, other);
}

Tensor mixed_types(Draft& d, const Tensor& x) {
  const Tensor other = d.fresh(d.pick({f32, bf16, f16}), d.narrower(*x.shape));
  return either_way(d, d.pick({Add, Subtract, Multiply}), x, other,
                    d.pick({f32, f32, x.type, other.type}));
}

// Ops that need tame or positive input, or that jump.
Tensor restricted(Draft& d, const Tensor& x) {
  switch (d.below(7)) {
    case 0: return d.op(Exp, {d.tanh(x)});
    case 1: return d.add(x, d.op(Round, {d.one_in(2) ? x : d.fresh(x.type, *x.shape)}));
    case 2:
      return d.op(Pow, {d.sigmoid(x)},
                  {attr::beta(d.pick({2.0F, 0.5F, -1.5F, 0.0F, 1.0F, -1.0F, 3.0F}))});
    case 3: return d.divide(x, d.sigmoid(d.partner_of(x)));
    case 4: return d.divide(x, d.fresh(x.type, d.one_in(2) ? Dims{} : d.narrower(*x.shape)));
    default: return d.op(d.pick({Log, Sqrt, Rsqrt, Reciprocal}), {d.sigmoid(x)});
  }
}

Tensor compare(Draft& d, const Tensor& x) {
  return either_way(d, d.pick({Equal, NotEqual, Greater, GreaterEqual, Less, LessEqual}), x,
                    d.partner_of(x));
}

Tensor coordinates(Draft& d, const Tensor& x) {
  return rank(x) == 0 ? x : d.op(GenIndex, {x}, {attr::axis(d.axis_of(x))});
}

Tensor select_by(Draft& d, const Tensor& condition, const Tensor& x) {
  const Tensor other = d.partner_of(x);
  return d.one_in(2) ? d.select(condition, x, other) : d.select(condition, other, x);
}

Tensor select(Draft& d, const Tensor& x) {
  if (x.type == s32) return x;
  if (d.one_in(3)) return select_by(d, compare(d, x), x);
  if (rank(x) == 0 || !is_float(x.type) || d.one_in(2))
    return select_by(d, d.fresh(boolean, d.narrower(*x.shape)), x);
  const std::vector indices{coordinates(d, x), coordinates(d, x)};
  return select_by(d, d.op(d.pick({GreaterEqual, GreaterEqual, Less, Equal}), indices), x);
}

Tensor logic(Draft& d, const Tensor& x) {
  if (d.one_in(2))
    return select_by(d, x, d.fresh(d.pick({f32, f32, bf16, s64, boolean}), d.narrower(*x.shape)));
  if (d.one_in(3)) return d.op(LogicalNot, {x});
  const Tensor other = d.one_in(8) ? d.number(boolean, d.pick({0.0F, 1.0F})) : d.partner_of(x);
  return either_way(d, d.pick({LogicalAnd, LogicalOr}), x, other);
}

Tensor integer_unary(Draft& d, const Tensor& x) {
  if (is_float(x.type)) return x;
  switch (d.below(4)) {
    case 0: return d.clamp(x, d.pick({-20.0F, 0.0F, 2.5F}), d.pick({6.0F, 90.5F, 500.0F}));
    case 1: return d.op(LeakyReLU, {x}, {attr::alpha(d.pick({0.25F, -0.5F, 3.0F}))});
    default: return d.op(d.pick({Abs, ReLU, Square}), {x});
  }
}

Tensor integer_binary(Draft& d, const Tensor& x) {
  if (is_float(x.type)) return x;
  const OpKind kind = d.pick({Add, Subtract, Multiply, Maximum, Minimum});
  if (!takes(kind, x.type)) return x;
  return either_way(d, kind, x, kind == Multiply ? d.fresh(x.type, {}) : d.partner_of(x));
}

Tensor convert(Draft& d, const Tensor& x) {
  const DataType type = d.pick({f32, f32, f32, f32, bf16, f16, s64, boolean});
  // Halves loosen the tolerance of the whole graph, so most f32 graphs stay without them.
  if (is_float(x.type) && (type == s64 || (x.type == f32 && !d.one_in(2)))) return x;
  return d.cast(x, type);
}

Tensor channel_work(Draft& d, const Tensor& x) {
  return rank(x) < 2 ? x : per_channel(d, x, d.as_image(x));
}

// Results of one value that are all needed, or that meet again.
Tensor fan_out(Draft& d, const Tensor& x) {
  const Tensor shared = unary(d, x);
  const std::array branches{binary(d, shared), unary(d, shared)};
  return d.one_in(2) ? branches[0] : d.add(branches[0], branches[1]);
}

// The point is mostly a new input, as rounding can push a computed one across a jump in the slope.
Tensor activation_gradient(Draft& d, const Tensor& x) {
  const Tensor other = d.fresh(x.type, *x.shape);
  const std::vector inputs = d.one_in(5) ? std::vector{x, other} : std::vector{other, x};
  const Attribute use_dst = attr::use_dst(d.one_in(2));
  const OpKind kind = d.pick({ClampBackward, EluBackward, HardSigmoidBackward, ReLUBackward,
                              SigmoidBackward, SqrtBackward, TanhBackward, AbsBackward,
                              GELUBackward, HardSwishBackward, MishBackward, SoftPlusBackward});
  switch (kind) {
    case ClampBackward: return d.op(kind, inputs, {attr::min(-0.25F), attr::max(0.5F), use_dst});
    case EluBackward: return d.op(kind, inputs, {attr::alpha(0.3F), use_dst});
    case HardSigmoidBackward: return d.op(kind, inputs, {attr::alpha(0.7F), attr::beta(0.5F)});
    case SqrtBackward: return d.op(kind, {other, x}, {use_dst});
    case ReLUBackward:
    case SigmoidBackward:
    case TanhBackward: return d.op(kind, inputs, {use_dst});
    default: return d.op(kind, inputs);
  }
}

Tensor prelu(Draft& d, const Tensor& x) {
  if (rank(x) < 2) return x;
  const Image image = d.as_image(x);
  const Tensor slope = d.fresh(
      x.type, d.one_in(2) ? Dims{image.channels} : slice(*x.shape, d.below(rank(x) - 1), rank(x)));
  if (d.one_in(2)) return d.op(PReLU, {x, slope}, {image.format()});
  return d.results(2, PReLUBackward, {d.fresh(x.type, *x.shape), slope, x}, {image.format()})[0];
}

}  // namespace

Tensor unary(Draft& d, const Tensor& x) {
  switch (d.below(14)) {
    case 0: return d.clamp(x, d.pick({-0.25F, 0.0F}), d.pick({0.5F, 6.0F}));
    case 1:
      return d.op(d.pick({Elu, LeakyReLU}), {x}, {attr::alpha(d.pick({0.3F, 0.3F, -0.5F, 2.0F}))});
    case 2: return d.op(HardSigmoid, {x}, {attr::alpha(0.4F), attr::beta(0.5F)});
    case 3: return d.op(GELU, {x}, {attr::mode(d.pick({"gelu_erf", "gelu_tanh"}))});
    case 4: return d.op(SoftPlus, {x}, {attr::beta(d.pick({1.0F, 2.0F}))});
    case 5:
      return either_way(d, Multiply, x, d.sigmoid(d.strays(6) ? d.fresh(x.type, *x.shape) : x));
    case 6:
    case 7:
    case 8: return d.relu(x);
    default: return d.op(d.pick({Abs, Cos, HardSwish, Mish, Sigmoid, Sin, Square, Tanh}), {x});
  }
}

Tensor epilogue(Draft& d, Tensor x) {
  for (int64_t count = d.below(3); count > 0; --count) {
    if (d.strays(6))
      x = d.one_in(3) ? select(d, x) : binary(d, x);
    else if (d.one_in(3))
      x = either_way(d, d.pick({Add, Add, Multiply}), x, d.fresh(x.type, d.narrower(*x.shape)));
    else
      x = unary(d, x);
  }
  return x;
}

Tensor per_channel(Draft& d, const Tensor& x, const Image& image) {
  if (d.one_in(3)) return d.op(BiasAdd, {x, d.fresh(x.type, {image.channels})}, {image.format()});
  const DataType type = d.one_in(4) ? x.type : f32;
  std::vector inputs{x};
  while (inputs.size() < 5) inputs.push_back(d.weights(type, {image.channels}));
  return d.op(BatchNormInference, inputs, {image.format(), attr::epsilon(1e-3F)});
}

Tensor dropout(Draft& d, const Tensor& x) {
  const std::vector inputs{x, d.fresh(s64, {}), d.fresh(s64, {}), d.fresh(f32, {})};
  return d.results(1 + d.below(2), Dropout, inputs)[0];
}

std::span<const Move> pointwise_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {unary, Tanh, 14},
      {binary, Tanh, 16},
      {mixed_types, Tanh, 1},
      {restricted, Tanh, 5},
      {compare, Equal, 3},
      {coordinates, GenIndex, 1},
      {select, Equal, 4},
      {logic, LogicalNot, 24},
      {integer_unary, Abs, 12},
      {integer_binary, Maximum, 14},
      {convert, TypeCast, 7},
      {channel_work, Tanh, 3},
      {fan_out, Tanh, 3},
      {activation_gradient, Tanh, 8},
      {prelu, Tanh, 2},
      {dropout, Tanh, 1},
  });
  return moves;
}

}  // namespace tenon::test::generator
