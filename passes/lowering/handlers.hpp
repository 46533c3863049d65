#pragma once

#include <array>
#include <span>

#include "backend/rewriter.hpp"
#include "interface/geometry.hpp"

namespace tenon::passes::lowering {

using ir::Fn;
using ir::Formula;
using ir::Operand;
using ir::ValueId;

/// A spec op being lowered, and the rewriter that takes its internal ops.
struct Site {
  ir::Rewriter& out;
  const ir::Node& node;
  const Attributes& attributes;

  ValueId operator[](size_t input) const { return node.inputs[input]; }
  template <class T>
  const T& operator[](AttributeKey<T> key) const {
    return attributes[key];
  }
  bool has_input(size_t input) const { return input < node.inputs.size(); }
  const Dims& shape(size_t input) const { return out[node.inputs[input]].shape; }
  int64_t rank(size_t input) const { return rank_of(shape(input)); }
  const ir::TensorType& result(size_t output = 0) const { return out[node.outputs[output]]; }

  /// A vector, as an operand that lies along the channel axis of the first input.
  Operand on_channels(Formula& formula, ValueId vector) const;
};

/// One value for each output of the spec op.
using Results = std::vector<ValueId>;
using Handler = Results (*)(const Site&);

struct Row {
  OpKind kind;
  Handler handler;
};

// The lowering table, in parts.
std::vector<Row> elementwise();
std::vector<Row> images();
std::vector<Row> linear();
std::vector<Row> movement();
std::vector<Row> normalization();
std::vector<Row> quantization();
std::vector<Row> recurrent();
std::vector<Row> activation_gradients();
std::vector<Row> norm_gradients();
inline constexpr std::array families{
    elementwise,          images,         linear,   movement, normalization, quantization,
    activation_gradients, norm_gradients, recurrent};

/// Null for the ops that the framework runs.
Handler handler_for(OpKind kind);

/// `(x - mean) * scale + shift`, with the operands in that order. Fusion knows it by sight.
Operand normalize(Formula& formula, Operand x, Operand mean, Operand scale, Operand shift);
/// `numerator / sqrt(variance + epsilon)`.
Operand over_deviation(Formula& formula, const Site& op, Operand numerator, Operand variance);
/// The op's `axis`, as an Eltwise counts it.
int64_t axis_from_end(const Site& op);
/// `after(reduction(before(value)))` over ascending `axes`.
ValueId reduce_axes(ir::Rewriter& out, ValueId value, Dims axes, const ir::TensorType& result,
                    Fn reduction, Fn before = Fn::copy, Fn after = Fn::copy);

}  // namespace tenon::passes::lowering
