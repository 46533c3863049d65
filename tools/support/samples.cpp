#include "tools/support/samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <unordered_map>

#include "interface/geometry.hpp"

namespace tenon::tools {
namespace {

using enum DataType;
using enum OpKind;

struct Bounds {
  double low;
  double high;
};

constexpr Bounds around_zero(double reach) { return {-reach, reach}; }
constexpr Bounds positive{0.5, 1.5};

struct Use {
  const Op* op;
  size_t port;
};

class Roles {
 public:
  explicit Roles(const Graph& graph) {
    for (const Op& op : graph.ops()) {
      for (size_t port = 0; port < op.inputs.size(); ++port)
        if (op.kind != End) first_uses_.try_emplace(op.inputs[port].id, &op, port);
      if (op.kind == MatMul) products_.emplace(op.outputs[0].id, &op);
    }
  }

  Bounds range_for(const LogicalTensor& tensor) const {
    if (const std::optional<Bounds> range = quantization_range(tensor)) return *range;
    if (const std::optional<Bounds> range = index_range(tensor)) return *range;
    switch (tensor.type) {
      case boolean: return {-1, 3};  // Rounds to true three times in four.
      case s16: return around_zero(32768);
      case s8: return around_zero(100);
      case u8: return {0, 200};
      case s4: return {-8.5, 7.5};
      case u4: return {-0.5, 15.5};
      case u1: return {0, 1};
      // A scalar is a length, a seed or an offset, and equal lengths make a sensible mask.
      case s32:
      case s64: return element_count(*tensor.shape) == 1 ? Bounds{16, 16} : around_zero(1000);
      default: return float_range(tensor);
    }
  }

  /// If an ROIPool reads the tensor as boxes, makes such of its values, which are within [-1, 1].
  void arrange_boxes(const LogicalTensor& tensor, reference::Array& values) const {
    const std::optional<Use> use = use_of(tensor.id);
    if (!use || use->op->kind != ROIPool || use->port != 1) return;
    const Attributes& attributes = use->op->attributes;
    const Dims image = permuted(*use->op->inputs[0].shape, channels_last_order(attributes, 4));
    for (int64_t i = 0; i < values.size(); ++i) {
      const int64_t column = i % 5;
      const double share = std::abs(values.data[i]);
      const double side =
          attributes[attr::mode] == "max" ? static_cast<double>(image[1 + (column % 2)]) : 1;
      values.data[i] = column == 0
                           ? std::floor(share * static_cast<double>(image[0]))
                           : (share + (column > 2 ? 1 : 0)) / 2 * side / attributes[attr::scale];
    }
  }

 private:
  // The first op that does more than move or convert the tensor.
  std::optional<Use> use_of(Id id) const {
    for (auto use = first_uses_.find(id); use != first_uses_.end();
         use = first_uses_.find(use->second.op->outputs[0].id)) {
      const OpKind kind = use->second.op->kind;
      if (kind != StaticReshape && kind != StaticTranspose && kind != Reorder && kind != TypeCast &&
          kind != Slice && kind != Expand)
        return use->second;
    }
    return std::nullopt;
  }

  std::optional<Bounds> index_range(const LogicalTensor& tensor) const {
    const std::optional<Use> use = use_of(tensor.id);
    if (!use || use->op->kind != Gather || tensor.type != s64) return std::nullopt;
    if (use->port == 0) return Bounds{0, 1};  // What is picked may be an index in turn.
    const Dims& source = *use->op->inputs[0].shape;
    const int64_t axis = positive_axis(use->op->attributes[attr::axis], rank_of(source));
    return Bounds{0, static_cast<double>(source[axis + use->port - 1] - 1)};
  }

  // Scales are positive and bring weights to about 1 / sqrt(terms). Codes keep close to their zero
  // point where the scale is large, as they would otherwise saturate the next Quantize.
  std::optional<Bounds> quantization_range(const LogicalTensor& tensor) const {
    const std::optional<Use> use = use_of(tensor.id);
    if (!use) return std::nullopt;
    const auto [op, port] = *use;
    if (op->kind == Dequantize && !op->attributes[attr::zps].empty() &&
        (tensor.type == s8 || tensor.type == u8)) {
      const auto zero = static_cast<double>(op->attributes[attr::zps][0]);
      const double reach = std::clamp(2.0 / std::abs(op->attributes[attr::scales][0]), 2.4, 100.0);
      return Bounds{std::max(zero - reach, tensor.type == u8 ? 0.0 : -128.0), zero + reach};
    }
    if (op->kind != DynamicDequantize && op->kind != DynamicQuantize) return std::nullopt;
    const DataType codes = (op->kind == DynamicQuantize ? op->outputs : op->inputs)[0].type;
    const double reach = std::ldexp(1, bits_of(codes) - 1);
    const double middle =
        (codes == u4 || codes == u8) && tensor.type != s8 && tensor.type != s4 ? reach : 0;
    if (port == 2) return Bounds{middle - 1.4, middle + 1.4};
    if (port == 0) return std::nullopt;
    const std::optional<Use> product = use_of(op->outputs[0].id);
    const bool weighs = product && product->op->kind == MatMul && product->port == 1;
    const double scale = 2 / reach / (weighs ? std::sqrt(std::max(fan_in(*product->op), 1.0)) : 1);
    return Bounds{scale / 2, scale};
  }

  // The terms in each sum of a product with these weights.
  static double fan_in(const Op& op) {
    const Dims& weights = *op.inputs[1].shape;
    if (op.kind == MatMul)
      return static_cast<double>(
          weights.end()[weights.size() > 1 && !op.attributes[attr::transpose_b] ? -2 : -1]);
    return static_cast<double>(element_count(
        slice(permuted(weights, kernel_first_order(op.attributes, rank_of(weights))), 0, -1)));
  }

  Bounds float_range(const LogicalTensor& tensor) const {
    const bool constant = tensor.property == Property::constant;
    const bool scalar = element_count(*tensor.shape) == 1;
    const std::optional<Use> use = use_of(tensor.id);
    if (!use || use->op->kind == ROIPool) return around_zero(1);
    const auto [op, port] = *use;
    const OpKind kind = op->kind;
    const bool is_norm = name_of(kind).contains("Norm");

    if (port == 1 &&
        ((kind == MatMul && constant) || kind == Convolution || kind == ConvTranspose ||
         kind == ConvolutionBackwardData || kind == ConvTransposeBackwardData))
      return around_zero(std::sqrt(3 / std::max(fan_in(*op), 1.0)));
    if (scalar && port == 1 && (kind == Divide || kind == Multiply) &&
        products_.contains(op->inputs[0].id)) {
      // The scale of attention. Without it, softmax is so sharp that rounding errors grow in each
      // layer.
      const double scale = std::pow(std::max(fan_in(*products_.at(op->inputs[0].id)), 1.0),
                                    kind == Divide ? 0.5 : -0.5);
      return {scale, scale};
    }
    // Larger weights make a recurrence chaotic, so that rounding errors grow with each step.
    if ((kind == Recurrent || kind == RecurrentBackward) && (port == 1 || port == 2))
      return around_zero(1 / std::sqrt(std::max<double>((*op->inputs[port].shape)[2], 1)));
    if (kind == Dropout && port == 3) return {0.1, 0.5};
    if (kind == SqrtBackward && port == 0) return positive;
    if ((kind == SoftMaxBackward && port == 1) || (kind == SigmoidBackward && port == 0))
      return {0, 1};
    if (kind == LogSoftmaxBackward && port == 1) return {-5, 0};
    if (kind == BatchNormForwardTraining) return port == 2 || port == 3 ? positive : around_zero(1);
    if (kind == BatchNormTrainingBackward || kind == LayerNormBackward)
      return port == 3 || port == 4 ? positive : around_zero(1);
    if (kind == Log || kind == Rsqrt || kind == Sqrt || kind == Pow || kind == Reciprocal ||
        (kind == Divide && port == 1))
      return positive;
    if (kind == ReduceProd) return {0.99, 1.01};
    if (is_norm && (port == 1 || port == 4)) return positive;
    if (kind == Select && port == 2 && scalar &&
        use_of(op->outputs[0].id).value_or(*use).op->kind == SoftMax)
      return {-std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
    if (scalar && tensor.property != Property::variable) return {0.5, 1};
    return around_zero(constant && kind != Multiply ? 0.1 : 1);
  }

  std::unordered_map<Id, Use> first_uses_;
  std::unordered_map<Id, const Op*> products_;
};

}  // namespace

void add_sample_inputs(const Graph& graph, Tensors& inputs, std::uint64_t seed) {
  const Roles roles(graph);
  for (const LogicalTensor& input : graph.inputs()) {
    if (inputs.contains(input.id)) continue;
    const auto [low, high] = roles.range_for(input);
    std::seed_seq sequence{seed, input.id, input.id >> 32U};
    std::mt19937 random(sequence);
    reference::Array values(*input.shape, low);
    for (double& value : values.data)
      if (high > low) value += (high - low) * static_cast<double>(random()) * 0x1p-32;
    roles.arrange_boxes(input, values);
    if (input.type == boolean) values = round_to(u8, std::move(values));
    inputs.try_emplace(input.id, input, values);
  }
}

}  // namespace tenon::tools
