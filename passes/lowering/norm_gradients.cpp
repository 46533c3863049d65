// Batch norm in training, and the gradients of norms, softmax and bias.

#include <functional>

#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

using enum DataType;
using Operands = std::vector<Operand>;
using Terms = std::function<Operands(Formula&, const Operands& inputs)>;

Operands same_terms(Formula& /*f*/, const Operands& inputs) { return inputs; }

// Sums terms of inputs that broadcast to [outer, channels, inner], to one vector of channels each.
// It takes the inner axis first, and then a few rows at a time, so that tiles stay in the cache.
Results channel_sums(ir::Rewriter& out, const Results& inputs, const Terms& terms,
                     int64_t most_rows = 32) {
  const Dims& shape = out[inputs[0]].shape;
  const bool has_inner = shape[2] != 1;
  int64_t rows = most_rows;
  while (shape[0] % rows != 0) --rows;
  const bool in_blocks = !has_inner && rows > 1 && shape[0] > 4 * most_rows;
  const int64_t left = has_inner ? shape[0] : in_blocks ? shape[0] / rows : 1;

  Formula f;
  Operands operands;
  for (const ValueId input : inputs) {
    const Dims& own = out[input].shape;
    operands.push_back(
        f.input(in_blocks && own[0] > 1 ? out.reshape(input, {left, rows, own[1], 1}) : input));
  }
  Operands sums = terms(f, operands);
  for (Operand& sum : sums) sum = f(Fn::sum, sum);
  const ir::TensorType partial{f32,
                               in_blocks ? Dims{left, 1, shape[1], 1} : Dims{left, shape[1], 1}};
  Results results = out.add_node(f, sums, std::vector(sums.size(), partial), has_inner ? -1 : -3);
  for (ValueId& result : results)
    result = out.reshape(result, left == 1 ? Dims{shape[1]} : Dims{left, shape[1], 1});
  return left == 1 ? results : channel_sums(out, results, same_terms);
}

// An input of the first one's shape, as [outer, channels, inner].
ValueId around_channels(const Site& op, size_t input) {
  const Dims& shape = op.shape(0);
  const int64_t axis = channels_last_order(op.attributes, op.rank(0)).back();
  return op.out.reshape(op[input], {element_count(slice(shape, 0, axis)), shape[axis],
                                    element_count(slice(shape, axis + 1, op.rank(0)))});
}

// Appends those of `values` that the op has outputs for, in their types and shapes.
Results with_further(const Site& op, ValueId first, const Results& values) {
  Results results{first};
  for (size_t i = 1; i < op.node.outputs.size(); ++i)
    results.push_back(
        op.out.reshape(op.out.convert(values[i - 1], op.result(i).type), op.result(i).shape));
  return results;
}

Results bias_add_backward(const Site& op) {
  return {op.out.convert(channel_sums(op.out, {around_channels(op, 0)}, same_terms)[0],
                         op.result().type)};
}

// Each channel's mean and variance. With channels first, the samples have their own to begin with.
Results batch_statistics(const Site& op) {
  const ValueId x = around_channels(op, 0);
  const Dims& shape = op.out[x].shape;
  const ValueId image =
      shape[2] == 1 ? op.out.reshape(x, {1, shape[0], shape[1]}) : op.out.permute(x, {0, 2, 1});
  const ir::TensorType each{f32, {op.out[image].shape[0], shape[1]}};
  const Results parts = op.out.add_node(ir::Moments{}, {image}, {each, each});

  Formula f;
  const Operand mean = f(Fn::mean, f.input(parts[0]));
  const Operand distance = f(Fn::sub, f.input(parts[0]), mean);
  const Operand variance = f(Fn::mean, f(Fn::mul_add, distance, distance, f.input(parts[1])));
  const ir::TensorType all{f32, {1, shape[1]}};
  const Results both = op.out.add_node(f, std::array{mean, variance}, {all, all}, -2);
  return {op.out.reshape(both[0], {shape[1]}), op.out.reshape(both[1], {shape[1]})};
}

Results batch_norm_training(const Site& op) {
  const Results batch = batch_statistics(op);
  const float momentum = op[attr::momentum];
  Formula g;
  const auto running = [&](size_t i) {
    const Operand kept = g(Fn::mul, g.input(op[1 + i]), momentum);
    return g(Fn::mul_add, g.input(batch[i]), 1 - momentum, kept);
  };
  const Operand gamma = op.has_input(3) ? g.input(op[3]) : 1;
  const std::array results{running(0), running(1), over_deviation(g, op, gamma, g.input(batch[1]))};
  const Results vectors =
      op.out.add_node(g, results, {op.result(1), op.result(2), {f32, op.shape(1)}});

  Formula f;
  const std::array operands{f.input(op[0]), op.on_channels(f, batch[0]),
                            op.on_channels(f, vectors[2]),
                            op.has_input(4) ? op.on_channels(f, op[4]) : 0};
  const Operand y = normalize(f, operands[0], operands[1], operands[2], operands[3]);
  return with_further(op, op.out.add(f, y, op.result()),
                      {vectors[0], vectors[1], batch[0], batch[1]});
}

Results batch_norm_backward(const Site& op) {
  const ValueId x = around_channels(op, 0);
  const Dims& shape = op.out[x].shape;
  const Results sums =
      channel_sums(op.out, {x, around_channels(op, 1), op.out.reshape(op[2], {1, shape[1], 1})},
                   [](Formula& f, const Operands& in) -> Operands {
                     return {f(Fn::mul, f(Fn::sub, in[0], in[2]), in[1]), in[1]};
                   });

  // diff_src is diff_dst * scale + (x - mean) * slope + shift.
  Formula g;
  const Operand inverse = over_deviation(g, op, 1, g.input(op[3]));
  const Operand scale = op.has_input(4) ? g(Fn::mul, inverse, g.input(op[4])) : inverse;
  const Operand share = g(Fn::div, scale, -static_cast<float>(shape[0] * shape[2]));
  const Operand diff_gamma = g(Fn::mul, g.input(sums[0]), inverse);
  const std::array results{scale, g(Fn::mul, g(Fn::mul, diff_gamma, inverse), share),
                           g(Fn::mul, g.input(sums[1]), share), diff_gamma};
  const Results vectors =
      op.out.add_node(g, results, std::vector(results.size(), ir::TensorType{f32, op.shape(2)}));

  Formula f;
  const std::array operands{f.input(op[0]), op.on_channels(f, op[2]), op.on_channels(f, vectors[1]),
                            op.on_channels(f, vectors[2]), op.on_channels(f, vectors[0])};
  const Operand correction = normalize(f, operands[0], operands[1], operands[2], operands[3]);
  const Operand dx = f(Fn::mul_add, f.input(op[1]), operands[4], correction);
  return with_further(op, op.out.add(f, dx, op.result()), {vectors[3], sums[1]});
}

Results layer_norm_backward(const Site& op) {
  const int64_t rows = element_count(op.shape(2));
  const int64_t width = element_count(slice(op.shape(0), op.rank(2), op.rank(0)));
  Formula per_row;
  const Operand variance = per_row.input(op.out.reshape(op[3], {rows, 1, 1}));
  const Results inputs{
      op.out.reshape(op[0], {rows, width, 1}), op.out.reshape(op[1], {rows, width, 1}),
      op.out.reshape(op[2], {rows, 1, 1}),
      op.out.add(per_row, over_deviation(per_row, op, 1, variance), {f32, {rows, 1, 1}})};
  const auto standardized = [](Formula& f, const Operands& in) {
    return f(Fn::mul, f(Fn::sub, in[0], in[2]), in[3]);
  };

  Formula f;
  Operands in;
  for (const ValueId input : inputs) in.push_back(f.input(input));
  const Operand unit = standardized(f, in);
  const Operand dy = op.has_input(4) && op[attr::use_affine]
                         ? f(Fn::mul, in[1], f.input(op.out.reshape(op[4], {width, 1})))
                         : in[1];
  const auto mean = [&](Operand x) { return f(Fn::div, f(Fn::sum, x), static_cast<float>(width)); };
  const std::array means{mean(f(Fn::mul, dy, unit)), mean(dy)};
  const Operand dx = f(Fn::mul, f(Fn::sub, dy, f(Fn::mul_add, unit, means[0], means[1])), in[3]);
  const ValueId diff_src = op.out.add(f, dx, {op.result().type, {rows, width, 1}}, -2);

  const auto terms = [&](Formula& g, const Operands& each) {
    return Operands{g(Fn::mul, standardized(g, each), each[1]), each[1]};
  };
  // One sweep sums f32 where it lies, so its blocks need not fit the cache.
  const int64_t most_rows = op.out[op[0]].type == f32 && rows >= 2048 ? 128 : 32;
  const Results sums = channel_sums(op.out, inputs, terms, most_rows);
  return with_further(op, op.out.reshape(diff_src, op.shape(0)), sums);
}

template <bool logarithmic>
Results softmax_backward(const Site& op) {
  Formula f;
  const Operand dy = f.input(op[0]);
  const Operand y = f.input(op[1]);
  const Operand sum = f(Fn::sum, logarithmic ? dy : f(Fn::mul, dy, y));
  const Operand dx = logarithmic ? f(Fn::sub, dy, f(Fn::mul, f(Fn::exp, y), sum))
                                 : f(Fn::mul, y, f(Fn::sub, dy, sum));
  return {op.out.add(f, dx, op.result(), axis_from_end(op))};
}

}  // namespace

std::vector<Row> norm_gradients() {
  using enum OpKind;
  return {
      {BatchNormForwardTraining, batch_norm_training},
      {BatchNormTrainingBackward, batch_norm_backward},
      {BiasAddBackward, bias_add_backward},
      {LayerNormBackward, layer_norm_backward},
      {LogSoftmaxBackward, softmax_backward<true>},
      {SoftMaxBackward, softmax_backward<false>},
  };
}

}  // namespace tenon::passes::lowering
