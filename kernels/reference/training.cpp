#include "kernels/reference/training.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "interface/geometry.hpp"
#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

using ir::Fn;
using Results = std::vector<Array>;
using Call = const SpecCall&;

Array operator+(const Array& a, const Array& b) { return compute(Fn::add, {a, b}); }
Array operator-(const Array& a, const Array& b) { return compute(Fn::sub, {a, b}); }
Array operator*(const Array& a, const Array& b) { return compute(Fn::mul, {a, b}); }
Array scalar(double value) { return Array({}, value); }

// The gradient of an elementwise op, at one element.
template <double (*gradient)(Call op, double x, double dy)>
Results each(Call op) {
  return {map(op[0], op[1], [&](double x, double dy) { return gradient(op, x, dy); })};
}

double abs(Call /*op*/, double x, double dy) { return x > 0 ? dy : x < 0 ? -dy : 0; }
double relu(Call /*op*/, double x, double dy) { return x > 0 ? dy : 0; }
double clamp(Call op, double x, double dy) {
  return x > op[attr::min] && x < op[attr::max] ? dy : 0;
}
double elu(Call op, double x, double dy) {
  if (x > 0) return dy;
  return dy * (op[attr::use_dst] ? x + op[attr::alpha] : op[attr::alpha] * std::exp(x));
}
double hard_sigmoid(Call op, double x, double dy) {
  const double y = (op[attr::alpha] * x) + op[attr::beta];
  return y > 0 && y < 1 ? dy * op[attr::alpha] : 0;
}
double hard_swish(Call /*op*/, double x, double dy) {
  return x >= 3 ? dy : x > -3 ? dy * ((2 * x) + 3) / 6 : 0;
}
double sigmoid(Call op, double x, double dy) {
  return op[attr::use_dst] ? dy * x * (1 - x) : dy / (2 + (2 * std::cosh(x)));
}
double soft_plus(Call op, double x, double dy) { return dy / (1 + std::exp(-op[attr::beta] * x)); }
double sqrt(Call op, double x, double dy) {
  return dy / 2 / (op[attr::use_dst] ? x : std::sqrt(x));
}
double tanh(Call op, double x, double dy) {
  return op[attr::use_dst] ? dy * (1 - (x * x)) : dy / std::pow(std::cosh(x), 2);
}

double mish(Call /*op*/, double x, double dy) {
  if (std::isinf(x)) return x > 0 ? dy : 0;
  const double soft = compute(Fn::softplus, x);
  return dy * (std::tanh(soft) + (x / (1 + std::exp(-x)) / std::pow(std::cosh(soft), 2)));
}

double gelu(Call op, double x, double dy) {
  if (std::isinf(x)) return x > 0 ? dy : 0;
  const double root = std::sqrt(2 / std::numbers::pi);
  if (op[attr::mode] == "gelu_erf")
    return dy * (std::erfc(-x / std::numbers::sqrt2) + (x * root * std::exp(-x * x / 2))) / 2;
  const double inner = root * (x + (0.044715 * x * x * x));
  const double inner_slope = root * (1 + (3 * 0.044715 * x * x));
  return dy * (1 + std::tanh(inner) + (x * inner_slope / std::pow(std::cosh(inner), 2))) / 2;
}

// The axes on which a tensor of `shape` is broadcast to that of the first input.
Dims shared_axes(Call op, const Dims& shape) {
  Dims axes = identity_order(op[0].rank());
  const Dims full = with_rank(shape, op[0].rank());
  std::erase_if(axes, [&](int64_t axis) { return full[axis] != 1; });
  return axes;
}

// Each result in the shape of its output, if it has one.
Results shaped(Call op, Results results) {
  for (size_t i = 0; i < op.outputs.size(); ++i) results[i].shape = op.outputs[i].shape;
  return results;
}

Array slopes(Call op) {
  return reshape(op[1], slope_shape(op.attributes, op[1].shape, op[0].rank()));
}

Results prelu(Call op) {
  return {map(op[0], slopes(op), [](double x, double slope) { return x > 0 ? x : x * slope; })};
}

Results prelu_backward(Call op) {
  const Array slope = slopes(op);
  const Array terms = map(op[0], op[2], [](double x, double dy) { return x > 0 ? 0 : x * dy; });
  return shaped(op, {op[2] * map(op[0], slope, [](double x, double a) { return x > 0 ? 1 : a; }),
                     along(Fn::sum, terms, shared_axes(op, slope.shape))});
}

Results dropout(Call op) {
  Array mask = random_mask(op.shape(), op[1], op[2], op[3]);
  const double share = 1 - op[3].data[0];
  return {map(op[0], mask, [&](double x, double kept) { return kept != 0 ? x / share : 0; }), mask};
}

Dims other_than_channels(Call op) {
  return tenon::slice(channels_last_order(op.attributes, op[0].rank()), 0, -1);
}

Array on_channels(Call op, size_t input, double if_absent = 0) {
  if (input >= op.inputs.size()) return scalar(if_absent);
  return reshape(op[input], channel_shape(op.attributes, op[0].rank(), op[input].size()));
}

Array inverse_deviation(Call op, const Array& variance) {
  return map(variance, [&](double v) { return 1 / std::sqrt(v + op[attr::epsilon]); });
}

Results bias_add_backward(Call op) {
  return shaped(op, {along(Fn::sum, op[0], other_than_channels(op))});
}

Results batch_norm_training(Call op) {
  const auto [mean, variance] = moments(op[0], other_than_channels(op));
  const double momentum = op[attr::momentum];
  const auto running = [&](size_t input, const Array& batch) {
    return (on_channels(op, input) * scalar(momentum)) + (batch * scalar(1 - momentum));
  };
  const Array unit = (op[0] - mean) * inverse_deviation(op, variance);
  return shaped(op, {(unit * on_channels(op, 3, 1)) + on_channels(op, 4), running(1, mean),
                     running(2, variance), mean, variance});
}

// Of a norm over `axes`, whose gamma and beta are the same all along `parameter_axes`.
Results norm_backward(Call op, const Moments& statistics, const Array& gamma, const Dims& axes,
                      const Dims& parameter_axes) {
  const Array inverse = inverse_deviation(op, statistics.variance);
  const Array unit = (op[0] - statistics.mean) * inverse;
  const Array diff_unit = op[1] * gamma;
  return shaped(
      op, {inverse * (diff_unit - along(Fn::mean, diff_unit, axes) -
                      (unit * along(Fn::mean, diff_unit * unit, axes))),
           along(Fn::sum, op[1] * unit, parameter_axes), along(Fn::sum, op[1], parameter_axes)});
}

Results batch_norm_backward(Call op) {
  return norm_backward(op, {on_channels(op, 2), on_channels(op, 3)}, on_channels(op, 4, 1),
                       other_than_channels(op), other_than_channels(op));
}

Results layer_norm_backward(Call op) {
  const Dims axes = tenon::slice(identity_order(op[0].rank()), op[2].rank(), op[0].rank());
  const Dims statistic = joined(op[2].shape, Dims(axes.size(), 1));
  const bool affine = op.inputs.size() > 4 && op[attr::use_affine];
  return norm_backward(op, {reshape(op[2], statistic), reshape(op[3], statistic)},
                       affine ? reshape(op[4], permuted(op.shape(), axes)) : scalar(1), axes,
                       identity_order(op[2].rank()));
}

Array sum_on_axis(Call op, const Array& terms) {
  return along(Fn::sum, terms, {positive_axis(op[attr::axis], op[0].rank())});
}

Results softmax_backward(Call op) { return {op[1] * (op[0] - sum_on_axis(op, op[0] * op[1]))}; }
Results log_softmax_backward(Call op) {
  return {op[0] - (compute(Fn::exp, {op[1]}) * sum_on_axis(op, op[0]))};
}

uint32_t low(uint64_t bits) { return static_cast<uint32_t>(bits); }
uint32_t high(uint64_t bits) { return low(bits >> 32U); }

uint32_t draw(uint64_t seed, uint64_t offset, uint64_t index) {
  const uint64_t first = index / 4 * 4;
  if (offset != 0)
    return philox({low(offset), high(offset), low(first), high(first)}, seed).at(index % 4);
  return philox({low(first), low(first + 1), low(first), low(first + 3)},
                (seed << 32U) | low(seed))[2];
}

}  // namespace

std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter, uint64_t key) {
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * counter[2];
    counter = {high(second) ^ counter[1] ^ (low(key) + (round * 0x9E3779B9)), low(second),
               high(first) ^ counter[3] ^ (high(key) + (round * 0xBB67AE85)), low(first)};
  }
  return counter;
}

Array random_mask(const Dims& shape, const Array& seed, const Array& offset,
                  const Array& probability) {
  const double threshold = std::clamp(probability.data[0], 0.0, 1.0) * UINT32_MAX;
  Array mask(shape);
  for (int64_t i = 0; i < mask.size(); ++i)
    mask.data[i] = draw(seed.integer(0), offset.integer(0), i) > threshold ? 1 : 0;
  return mask;
}

SpecReference training_reference(OpKind kind) {
  using enum OpKind;
  static const std::map<OpKind, SpecReference> table{
      {AbsBackward, each<abs>},
      {BatchNormForwardTraining, batch_norm_training},
      {BatchNormTrainingBackward, batch_norm_backward},
      {BiasAddBackward, bias_add_backward},
      {ClampBackward, each<clamp>},
      {Dropout, dropout},
      {EluBackward, each<elu>},
      {GELUBackward, each<gelu>},
      {HardSigmoidBackward, each<hard_sigmoid>},
      {HardSwishBackward, each<hard_swish>},
      {LayerNormBackward, layer_norm_backward},
      {LogSoftmaxBackward, log_softmax_backward},
      {MishBackward, each<mish>},
      {PReLU, prelu},
      {PReLUBackward, prelu_backward},
      {ReLUBackward, each<relu>},
      {SigmoidBackward, each<sigmoid>},
      {SoftMaxBackward, softmax_backward},
      {SoftPlusBackward, each<soft_plus>},
      {SqrtBackward, each<sqrt>},
      {TanhBackward, each<tanh>},
  };
  return table.contains(kind) ? table.at(kind) : nullptr;
}

}  // namespace tenon::reference
