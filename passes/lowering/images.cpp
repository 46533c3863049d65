#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using enum DataType;

Results roi_pool(const Site& op) {
  const Dims order = channels_last_order(op.attributes, 4);
  const ValueId pooled =
      op.out.add(ir::RoiPool{op[attr::scale], op[attr::mode] == "bilinear"},
                 {op.out.convert(op.out.permute(op[0], order), f32), op.out.convert(op[1], f32)},
                 {f32, permuted(op.result().shape, order)});
  return {op.out.permute(op.out.convert(pooled, op.result().type), inverse(order))};
}

Results binarize(const Site& op) {
  const Dims order = channels_last_order(op.attributes, op.rank(0));
  const ValueId bits =
      op.out.add(ir::Binarize{}, {op.out.permute(op[0], order), op.out.convert(op[1], f32)},
                 {u1, permuted(op.shape(0), order)});
  return {op.out.permute(bits, inverse(order))};
}

// An LRN's windows along one axis, less the taps that can only meet padding.
struct Reach {
  Reach(const Site& op, int64_t axis, bool mirrored)
      : before(std::min(op[attr::size] / 2, op.shape(0)[axis])),
        after(std::min((op[attr::size] - 1) / 2, op.shape(0)[axis])) {
    if (mirrored) std::swap(before, after);
  }
  int64_t taps() const { return before + 1 + after; }

  int64_t before;
  int64_t after;
};

// What is summed: the squares in each element's window, or the values of the windows that hold it.
enum class Summing : std::uint8_t { squares, mirrored };

// Times `to_mean`, the operand is the mean over a window.
struct Total {
  Operand operand;
  float to_mean;
};

// Adds up shifted views in the program itself, which is as fast in any layout.
Total across_channels(const Site& op, Formula& f, ValueId value, Summing summing) {
  constexpr int64_t most_views = 16;
  const int64_t axis = channels_last_order(op.attributes, op.rank(0)).back();
  const Reach reach(op, axis, summing == Summing::mirrored);
  const ir::TensorType type = op.out[value];
  ir::Pad pad{Dims(op.rank(0), 0), Dims(op.rank(0), 0)};
  pad.begin[axis] = reach.before;
  pad.end[axis] = reach.after;
  ir::TensorType wider = type;
  wider.shape[axis] += reach.taps() - 1;
  const ValueId padded = op.out.add(pad, {value}, wider);

  std::optional<ValueId> earlier;
  for (int64_t first = 0;; first += most_views) {
    const int64_t end = std::min(first + most_views, reach.taps());
    Formula partial;
    Formula& g = end == reach.taps() ? f : partial;
    std::optional<Operand> sum = earlier.transform([&](ValueId id) { return g.input(id); });
    for (int64_t tap = first; tap < end; ++tap) {
      const Operand x = g.input(op.out.add(ir::Slice{axis, tap, 1}, {padded}, type));
      if (summing == Summing::squares)
        sum = sum ? g(Fn::mul_add, x, x, *sum) : g(Fn::square, x);
      else
        sum = sum ? g(Fn::add, *sum, x) : x;
    }
    if (end == reach.taps()) return {*sum, 1 / static_cast<float>(op[attr::size])};
    earlier = op.out.add(partial, *sum, {f32, type.shape});
  }
}

// An average pool, which fusion gives the rest of the program.
Total within_channel(const Site& op, Formula& f, ValueId value, Summing summing) {
  const Dims order = channels_last_order(op.attributes, op.rank(0));
  const Dims ones(op.rank(0) - 2, 1);
  ir::Pool pool{{ones, ones, {}, {}}, {}, true, true};
  float to_mean = 1;
  for (const int64_t axis : slice(order, 1, -1)) {
    const Reach reach(op, axis, summing == Summing::mirrored);
    pool.window.pads_begin.push_back(reach.before);
    pool.window.pads_end.push_back(reach.after);
    pool.kernel.push_back(reach.taps());
    to_mean *= static_cast<float>(reach.taps()) / static_cast<float>(op[attr::size]);
  }
  if (summing == Summing::squares) {
    Formula squares;
    value = op.out.add(squares, squares(Fn::square, squares.input(value)), {f32, op.shape(0)});
  }
  const ValueId means =
      op.out.add(pool, {op.out.permute(value, order)}, {f32, permuted(op.shape(0), order)});
  return {f.input(op.out.permute(means, inverse(order))), to_mean};
}

Total window_total(const Site& op, Formula& f, ValueId value, Summing summing) {
  return (op[attr::mode] == "across_channels" ? across_channels : within_channel)(op, f, value,
                                                                                  summing);
}

// What `x` is divided by a power of.
Operand base_of(const Site& op, Formula& f) {
  const auto [total, to_mean] = window_total(op, f, op[0], Summing::squares);
  return f(Fn::mul_add, total, op[attr::alpha] * to_mean, op[attr::offset]);
}

Operand over_power(Formula& f, Operand numerator, Operand base, float beta) {
  if (beta == 1) return f(Fn::div, numerator, base);
  if (beta != 0.5F && beta != 0.75F) return f(Fn::mul, numerator, f(Fn::pow, base, -beta));
  const Operand root = f(Fn::sqrt, base);
  return f(Fn::div, numerator, beta == 0.5F ? root : f(Fn::mul, f(Fn::sqrt, root), root));
}

Results lrn(const Site& op) {
  Formula f;
  const Operand base = base_of(op, f);
  return {op.out.add(f, over_power(f, f.input(op[0]), base, op[attr::beta]), op.result())};
}

// With `direct = dy / base^beta`, it is `direct - 2 alpha beta x mean(direct x / base)`, where the
// mean is over the windows that hold x.
Results lrn_gradient(const Site& op) {
  Formula f;
  const Operand base = base_of(op, f);
  const Operand direct = over_power(f, f.input(op[1]), base, op[attr::beta]);
  const std::array both{direct, f(Fn::div, f(Fn::mul, direct, f.input(op[0])), base)};
  const Results parts = op.out.add_node(f, both, {{f32, op.shape(0)}, {f32, op.shape(0)}});

  Formula last;
  const auto [total, to_mean] = window_total(op, last, parts[1], Summing::mirrored);
  const Operand shared = last(Fn::mul, total, -2 * op[attr::alpha] * op[attr::beta] * to_mean);
  const Operand x = last.input(op[0]);
  return {op.out.add(last, last(Fn::mul_add, shared, x, last.input(parts[0])), op.result())};
}

}  // namespace

std::vector<Row> images() {
  using enum OpKind;
  return {{Binarize, binarize}, {LRN, lrn}, {LRNBackward, lrn_gradient}, {ROIPool, roi_pool}};
}

}  // namespace tenon::passes::lowering
