#include "tests/support/conditioning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "kernels/reference/evaluate.hpp"

namespace tenon::test {
namespace {

using enum DataType;
using enum OpKind;
using reference::Array;

// A few roundings of f32, or one of a half.
constexpr double f32_error = 0x1p-21;
constexpr double bf16_error = 0x1p-8;
constexpr double f16_error = 0x1p-11;

bool is_half(DataType type) { return type == bf16 || type == f16; }
bool is_float(DataType type) { return type == f32 || is_half(type); }

// The code of NaN is unspecified, as is whether the zeros of padding are multiplied by an infinity,
// and so is all that is made from either.
bool is_unspecified(const Op& op, const tools::Values& values) {
  const auto is_known = [&](const LogicalTensor& input) { return values.contains(input.id); };
  if (!std::ranges::all_of(op.inputs, is_known)) return true;
  if (op.kind == ConvolutionBackwardWeights || op.kind == ConvTransposeBackwardWeights) {
    const Array& factors = values.at(op.inputs[op.kind == ConvolutionBackwardWeights ? 1 : 0].id);
    return !std::ranges::all_of(factors.data, [](double value) { return std::isfinite(value); });
  }
  if (op.kind != Quantize && op.kind != DynamicQuantize) return false;
  return std::ranges::any_of(op.inputs, [&](const LogicalTensor& input) {
    const bool is_scale = input.id != op.inputs[0].id;
    return std::ranges::any_of(values.at(input.id).data, [&](double value) {
      return std::isnan(value) || (is_scale && std::isinf(value));
    });
  });
}

// Whether its results are elements of its inputs, or follow from them with no rounding.
bool is_exact(OpKind kind) {
  static constexpr std::array exact{Abs,     Binarize,  Concat,    Constant,      Equal,
                                    Expand,  Gather,    Greater,   Less,          LessEqual,
                                    Maximum, MaxPool,   Minimum,   GreaterEqual,  Pad,
                                    ReLU,    ReduceMax, ReduceMin, Reorder,       NotEqual,
                                    Round,   Select,    Slice,     StaticReshape, StaticTranspose};
  return std::ranges::contains(exact, kind);
}

// The reference, as though each op rounded its operands and its results in its own way.
class NoisyReference {
 public:
  NoisyReference(unsigned seed, bool int8_activations)
      : random_(seed), int8_activations_(int8_activations) {}

  tools::Values evaluate(const Graph& graph, tools::Values values) {
    for (const size_t index : graph.running_order())
      if (const Op& op = graph.ops()[index]; op.kind != End && !is_unspecified(op, values))
        evaluate(op, values);
    return values;
  }

 private:
  double noise() { return (static_cast<double>(random_()) * 0x1p-31) - 1; }

  void disturb(Array& array, double error) {
    for (double& value : array.data) value *= 1 + (error * noise());
  }

  // Fused ops need not round to halves in between, and others may round the other way.
  void round_in_any_way(Array& array, DataType type) {
    switch (random_() % 3) {
      case 0: array = round_to(type, std::move(array)); break;
      case 1: disturb(array, type == bf16 ? bf16_error : f16_error); break;
      default: break;
    }
  }

  // Subnormal results may be flushed. GELU's tail comes from 1 + erf, which cancels.
  void lose_small_values(Array& array, OpKind kind) {
    if (random_() % 2 == 0) return;
    const bool has_tail = kind == GELU || kind == GELUBackward;
    for (double& value : array.data)
      if (std::abs(value) < (has_tail ? f32_error : std::numeric_limits<float>::min())) value = 0;
  }

  void round_rows_to_bytes(Array& array) {
    double largest = 0;
    for (const double value : array.data) largest = std::max(largest, std::abs(value));
    for (double& value : array.data) value += largest / 254 * noise();
  }

  // Errors in the operands stand for those of the sums inside the op, which may cancel.
  std::vector<Array> operands_of(const Op& op, const tools::Values& values) {
    std::vector<Array> operands;
    for (const LogicalTensor& input : op.inputs) {
      Array& operand = operands.emplace_back(values.at(input.id));
      // A box's first number names an image.
      const bool is_boxes = op.kind == ROIPool && operands.size() == 2;
      if (is_float(input.type) && !is_exact(op.kind) && !is_boxes) disturb(operand, f32_error);
    }
    if (int8_activations_ && op.kind == MatMul) round_rows_to_bytes(operands[0]);
    // Those products take the zero point off after summing, so a code that equals it leaves a rest.
    if (int8_activations_ && op.kind == DynamicDequantize) disturb(operands[0], f32_error);
    return operands;
  }

  void evaluate(const Op& op, tools::Values& values) {
    const std::vector<Array> operands = operands_of(op, values);
    std::vector<ir::TensorType> types;
    for (const LogicalTensor& output : op.outputs)
      types.push_back({is_half(output.type) ? f32 : output.type, *output.shape});
    std::vector<Array> results = reference::evaluate(ir::Spec{op.kind, op.attributes},
                                                     {operands.begin(), operands.end()}, types);
    for (size_t i = 0; i < results.size(); ++i) {
      const DataType type = op.outputs[i].type;
      if (type == f32 && !is_exact(op.kind)) disturb(results[i], f32_error);
      if (is_half(type) && !is_exact(op.kind)) round_in_any_way(results[i], type);
      if (is_float(type) && !is_exact(op.kind)) lose_small_values(results[i], op.kind);
      values[op.outputs[i].id] = std::move(results[i]);
    }
  }

  std::mt19937 random_;
  bool int8_activations_;
};

}  // namespace

std::map<Id, double> rounding_errors(const Graph& graph, const tools::Tensors& inputs,
                                     const tools::Values& expected, int tries,
                                     bool int8_activations) {
  tools::Values given;
  for (const auto& [id, input] : inputs) given[id] = input.values();
  std::map<Id, double> errors;
  for (int seed = 0; seed < tries; ++seed) {
    const tools::Values noisy = NoisyReference(seed, int8_activations).evaluate(graph, given);
    for (const auto& [id, wanted] : expected)
      errors[id] = noisy.contains(id) ? std::max(errors[id], relative_error(wanted, noisy.at(id)))
                                      : std::numeric_limits<double>::infinity();
  }
  return errors;
}

bool is_well_conditioned(const Graph& graph, const tools::Tensors& inputs) {
  const double tolerance = tools::tolerance_of(graph);
  return std::ranges::all_of(
      rounding_errors(graph, inputs, tools::reference_outputs(graph, inputs), 4),
      [&](const auto& output) { return output.second <= tolerance / 3; });
}

}  // namespace tenon::test
