#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "interface/text.hpp"
#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

using ir::Fn;

constexpr double infinity = std::numeric_limits<double>::infinity();

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double smaller(double a, double b) { return std::isnan(a) || a < b ? a : b; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return larger(x, 0) + std::log1p(std::exp(-std::abs(x))); }

// Folds the elements that differ only on `axes`.
Array fold(Fn fn, double identity, const Array& array, const Dims& axes) {
  Dims shape = array.shape;
  for (const int64_t axis : axes) shape[axis] = 1;
  Array result(shape, identity);
  for_each_offset(array.shape, broadcast_strides(shape, dense_strides(shape), array.rank()),
                  [&](int64_t index, int64_t offset) {
                    result.data[offset] = compute(fn, result.data[offset], array.data[index]);
                  });
  return result;
}

Array log_sum_exp(const Array& array, const Dims& axes) {
  const Array shift =
      map(along(Fn::largest, array, axes), [](double top) { return std::isfinite(top) ? top : 0; });
  const Array sums = along(
      Fn::sum, map(array, shift, [](double x, double top) { return std::exp(x - top); }), axes);
  return map(sums, shift, [](double sum, double top) { return top + std::log(sum); });
}

Array softmax(const Array& array, const Dims& axes, bool masked_rows_are_zero) {
  const Array top = along(Fn::largest, array, axes);
  const Array weights =
      map(array, top, [](double x, double largest) { return std::exp(x - largest); });
  const Array sums = along(Fn::sum, weights, axes);
  return map(compute(Fn::div, {weights, sums}), top, [&](double share, double largest) {
    return masked_rows_are_zero && largest == -infinity ? 0 : share;
  });
}

}  // namespace

Array map(Array array, const std::function<double(double)>& function) {
  std::ranges::transform(array.data, array.data.begin(), function);
  return array;
}

Array map(const Array& a, const Array& b, const std::function<double(double, double)>& function) {
  Array result = expand(a, broadcast(a.shape, b.shape).value());
  for_each_offset(result.shape, broadcast_strides(b.shape, dense_strides(b.shape), result.rank()),
                  [&](int64_t index, int64_t offset) {
                    result.data[index] = function(result.data[index], b.data[offset]);
                  });
  return result;
}

double compute(Fn fn, double a, double b, double c) {
  using std::numbers::pi;
  using std::numbers::sqrt2;
  switch (fn) {
    case Fn::copy: return a;
    case Fn::abs: return std::abs(a);
    case Fn::square: return a * a;
    case Fn::sqrt: return std::sqrt(a);
    case Fn::exp: return std::exp(a);
    case Fn::log: return std::log(a);
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::round: return std::nearbyint(a);
    case Fn::relu: return larger(a, 0);
    case Fn::tanh: return std::tanh(a);
    case Fn::sigmoid: return sigmoid(a);
    case Fn::swish: return a * sigmoid(a);
    case Fn::gelu_erf: return a * std::erfc(-a / sqrt2) / 2;
    case Fn::gelu_tanh: return a * sigmoid(2 * std::sqrt(2 / pi) * (a + (0.044715 * a * a * a)));
    case Fn::hard_swish: return a * std::clamp((a / 6) + 0.5, 0.0, 1.0);
    case Fn::softplus: return softplus(a);
    case Fn::mish: return a * std::tanh(softplus(a));
    case Fn::to_bf16: return round_to(DataType::bf16, a);
    case Fn::to_f16: return round_to(DataType::f16, a);
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return a / b;
    case Fn::max: return larger(a, b);
    case Fn::min: return smaller(a, b);
    case Fn::pow: return std::pow(a, b);
    case Fn::elu: return a > 0 ? a : b * std::expm1(a);
    case Fn::leaky_relu: return a > 0 ? a : b * a;
    case Fn::equal: return a == b ? 1 : 0;
    case Fn::greater: return a > b ? 1 : 0;
    case Fn::greater_equal: return a >= b ? 1 : 0;
    case Fn::clamp: return smaller(larger(a, b), c);
    case Fn::select: return a != 0 ? b : c;
    case Fn::mul_add: return (a * b) + c;
    default: fail(Status::internal, fn, " is not pointwise");
  }
}

Array compute(Fn fn, const Arrays& operands) {
  if (operands.size() == 1) return map(operands[0], [&](double a) { return compute(fn, a); });
  if (operands.size() == 2)
    return map(operands[0], operands[1], [&](double a, double b) { return compute(fn, a, b); });
  Dims shape;
  for (const Array& operand : operands) shape = broadcast(shape, operand.shape).value();
  Array result = expand(operands[0], shape);
  const Array b = expand(operands[1], shape);
  const Array c = expand(operands[2], shape);
  for (int64_t i = 0; i < result.size(); ++i)
    result.data[i] = compute(fn, result.data[i], b.data[i], c.data[i]);
  return result;
}

Array along(Fn fn, const Array& array, const Dims& axes) {
  const auto count = static_cast<double>(element_count(permuted(array.shape, axes)));
  switch (fn) {
    case Fn::sum: return fold(Fn::add, 0, array, axes);
    case Fn::mean: return map(along(Fn::sum, array, axes), [&](double sum) { return sum / count; });
    case Fn::product: return fold(Fn::mul, 1, array, axes);
    case Fn::largest: return fold(Fn::max, -infinity, array, axes);
    case Fn::smallest: return fold(Fn::min, infinity, array, axes);
    case Fn::log_sum_exp: return log_sum_exp(array, axes);
    case Fn::softmax: return softmax(array, axes, false);
    case Fn::softmax_or_zero: return softmax(array, axes, true);
    default: fail(Status::internal, fn, " does not run along an axis");
  }
}

Array dequantize(Array codes, const Array& scales, const Array& zeros) {
  const auto apply_by_group = [&](Fn fn, const Array& parameter) {
    // Each axis is walked as two: the group, and the place within it.
    const Dims groups = with_rank(parameter.shape, codes.rank());
    const Dims group_strides = dense_strides(groups);
    Dims shape;
    Dims strides;
    for (size_t axis = 0; axis < groups.size(); ++axis) {
      shape.insert(shape.end(),
                   {groups[axis], codes.shape[axis] / std::max<int64_t>(groups[axis], 1)});
      strides.insert(strides.end(), {group_strides[axis], 0});
    }
    for_each_offset(shape, strides, [&](int64_t index, int64_t offset) {
      codes.data[index] = compute(fn, codes.data[index], parameter.data[offset]);
    });
  };
  apply_by_group(Fn::sub, zeros);
  apply_by_group(Fn::mul, scales);
  return codes;
}

Moments moments(const Array& array, const Dims& axes) {
  Array mean = along(Fn::mean, array, axes);
  Array variance =
      along(Fn::mean, map(array, mean, [](double x, double m) { return (x - m) * (x - m); }), axes);
  return {std::move(mean), std::move(variance)};
}

}  // namespace tenon::reference
