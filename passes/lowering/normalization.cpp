#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {

Operand normalize(Formula& f, Operand x, Operand mean, Operand scale, Operand shift) {
  return f(Fn::mul_add, f(Fn::sub, x, mean), scale, shift);
}

Operand over_deviation(Formula& f, const Site& op, Operand numerator, Operand variance) {
  return f(Fn::div, numerator, f(Fn::sqrt, f(Fn::add, variance, op[attr::epsilon])));
}

int64_t axis_from_end(const Site& op) {
  return positive_axis(op[attr::axis], op.rank(0)) - op.rank(0);
}

// A program reduces one axis, so several take turns, from the last to the first. Neighbours go
// together while their line stays short enough to leave work for every thread.
ValueId reduce_axes(ir::Rewriter& out, ValueId value, Dims axes, const ir::TensorType& result,
                    Fn reduction, Fn before, Fn after) {
  constexpr int64_t longest_line = 32768;
  Dims shape = out[value].shape;
  for (bool first = true; !axes.empty(); first = false) {
    const int64_t axis = axes.back();
    axes.pop_back();
    for (int64_t next = axis - 1;
         !axes.empty() && axes.back() == next && shape[next] * shape[axis] <= longest_line;
         --next) {
      shape[axis] *= std::exchange(shape[next], 1);
      axes.pop_back();
    }
    Formula f;
    const Operand reduced =
        f(reduction, f(first ? before : Fn::copy, f.input(out.reshape(value, shape))));
    shape[axis] = 1;
    value = out.add(f, axes.empty() ? f(after, reduced) : reduced,
                    {axes.empty() ? result.type : DataType::f32, shape}, axis - rank_of(shape));
  }
  return out.reshape(value, result.shape);
}

namespace {

using enum DataType;

bool is_affine(const Site& op) { return op.has_input(1) && op[attr::use_affine]; }

Results batch_norm(const Site& op) {
  Formula per_channel;
  const Operand gamma = per_channel.input(op[1]);
  const ValueId scale =
      op.out.add(per_channel, over_deviation(per_channel, op, gamma, per_channel.input(op[4])),
                 {f32, op.shape(1)});
  Formula f;
  const std::array operands{f.input(op[0]), op.on_channels(f, op[3]), op.on_channels(f, scale),
                            op.on_channels(f, op[2])};
  return {
      op.out.add(f, normalize(f, operands[0], operands[1], operands[2], operands[3]), op.result())};
}

Results group_norm(const Site& op) {
  const Dims order = channels_last_order(op.attributes, op.rank(0));
  const ValueId image = op.out.permute(op[0], order);
  const Dims& shape = op.out[image].shape;
  const int64_t batch = shape[0];
  const int64_t channels = shape.back();
  const int64_t groups = op[attr::groups];
  const ir::TensorType statistic{f32, {batch, groups}};
  const Results moments = op.out.add_node(
      ir::Moments{}, {op.out.reshape(image, {batch, element_count(slice(shape, 1, -1)), channels})},
      {statistic, statistic});

  // Spread over the channels first: broadcasting whole groups would make the last loop short.
  Formula spread;
  const auto by_group = [&](ValueId value) {
    return spread.input(op.out.reshape(value, {batch, groups, 1}));
  };
  const Operand mean = by_group(moments[0]);
  const Operand gamma =
      is_affine(op) ? spread.input(op.out.reshape(op[1], {groups, channels / groups})) : 1;
  const Operand scale = over_deviation(spread, op, gamma, by_group(moments[1]));
  const ir::TensorType by_channel{f32, {batch, groups, channels / groups}};
  const Results factors =
      op.out.add_node(spread, std::array{mean, scale}, {by_channel, by_channel});

  Formula f;
  const auto factor = [&](size_t index) {
    return f.input(
        op.out.reshape(factors[index], joined({batch}, with_rank({channels}, rank_of(shape) - 1))));
  };
  const std::array operands{f.input(image), factor(0), factor(1),
                            is_affine(op) ? f.input(op[2]) : 0};
  const ValueId result =
      op.out.add(f, normalize(f, operands[0], operands[1], operands[2], operands[3]),
                 {op.result().type, shape});
  Results results{op.out.permute(result, inverse(order))};
  for (size_t i = 1; i < op.node.outputs.size(); ++i)
    results.push_back(op.out.convert(moments[i - 1], op.result(i).type));
  return results;
}

// The first input with its normalised axes as one.
Dims as_rows(const Site& op) {
  const int64_t begin = positive_axis(op[attr::begin_norm_axis], op.rank(0));
  return joined(slice(op.shape(0), 0, begin),
                {element_count(slice(op.shape(0), begin, op.rank(0)))});
}

// Adds a program whose first result has `shape`, and whose others are statistics along `axis`.
Results add_with_statistics(const Site& op, const Formula& f, std::span<const Operand> results,
                            const Dims& shape, int64_t axis) {
  std::vector<ir::TensorType> types = op.out.graph().output_types(op.node);
  for (size_t i = 0; i < types.size(); ++i) {
    types[i].shape = shape;
    if (i > 0) types[i].shape.end()[axis] = 1;
  }
  Results outputs = op.out.add_node(f, results.first(types.size()), types, axis);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = op.out.reshape(outputs[i], op.result(i).shape);
  return outputs;
}

Results layer_norm(const Site& op) {
  const Dims rows = as_rows(op);
  Formula f;
  const auto parameter = [&](size_t input) {
    return f.input(op.out.reshape(op[input], {rows.back()}));
  };
  const Operand x = f.input(op.out.reshape(op[0], rows));
  const Operand mean = f(Fn::mean, x);
  const Operand centred = f(Fn::sub, x, mean);
  const Operand variance =
      f(Fn::div, f(Fn::sum, f(Fn::square, centred)), static_cast<float>(rows.back()));
  Operand y = f(Fn::mul, centred, over_deviation(f, op, 1, variance));
  if (is_affine(op)) y = f(Fn::mul_add, y, parameter(1), parameter(2));
  return add_with_statistics(op, f, std::array{y, mean, variance}, rows, -1);
}

Results rms_norm(const Site& op) {
  const Dims rows = as_rows(op);
  Formula f;
  const Operand x = f.input(op.out.reshape(op[0], rows));
  const Operand mean_square =
      f(Fn::div, f(Fn::sum, f(Fn::square, x)), static_cast<float>(rows.back()));
  Operand y = f(Fn::mul, x, over_deviation(f, op, 1, mean_square));
  if (op.has_input(1)) y = f(Fn::mul, y, f.input(op.out.reshape(op[1], {rows.back()})));
  return add_with_statistics(op, f, std::array{y}, rows, -1);
}

Results softmax(const Site& op) {
  Formula f;
  const Operand x = f.input(op[0]);
  // The last step writes straight to memory, so it should be the large result.
  const Operand statistic = f(Fn::log_sum_exp, x);
  const std::array results{f(op[attr::mode] == "none" ? Fn::softmax : Fn::softmax_or_zero, x),
                           statistic};
  return add_with_statistics(op, f, results, op.shape(0), axis_from_end(op));
}

Results log_softmax(const Site& op) {
  Formula f;
  const Operand x = f.input(op[0]);
  const Operand shifted = f(Fn::sub, x, f(Fn::largest, x));
  const Operand result = f(Fn::sub, shifted, f(Fn::log, f(Fn::sum, f(Fn::exp, shifted))));
  return {op.out.add(f, result, op.result(), axis_from_end(op))};
}

template <Fn reduction, Fn before = Fn::copy, Fn after = Fn::copy>
Results reduce(const Site& op) {
  return {reduce_axes(op.out, op[0], reduced_axes(op.attributes, op.rank(0)), op.result(),
                      reduction, before, after)};
}

}  // namespace

std::vector<Row> normalization() {
  using enum OpKind;
  return {
      {BatchNormInference, batch_norm},
      {GroupNorm, group_norm},
      {LayerNorm, layer_norm},
      {LogSoftmax, log_softmax},
      {ReduceL1, reduce<Fn::sum, Fn::abs>},
      {ReduceL2, reduce<Fn::sum, Fn::square, Fn::sqrt>},
      {ReduceMax, reduce<Fn::largest>},
      {ReduceMean, reduce<Fn::mean>},
      {ReduceMin, reduce<Fn::smallest>},
      {ReduceProd, reduce<Fn::product>},
      {ReduceSum, reduce<Fn::sum>},
      {RMSNorm, rms_norm},
      {SoftMax, softmax},
  };
}

}  // namespace tenon::passes::lowering
