#include "passes/lowering/handlers.hpp"

namespace tenon::passes::lowering {
namespace {

ValueId add_with_bias(const Site& op, ir::Operation product, std::vector<ValueId> operands,
                      std::optional<ValueId> bias, const Dims& shape) {
  Formula f(std::move(operands));
  const Operand result = bias ? f(Fn::add, Operand::head(), f.input(*bias)) : Operand::head();
  return op.out.add(std::move(product), f, result, {op.result().type, shape});
}

Results matmul(const Site& op) {
  const auto as_matrix = [&](size_t input, bool transpose, const Dims& if_vector) {
    const int64_t rank = op.rank(input);
    if (rank == 1) return op.out.reshape(op[input], if_vector);
    return transpose ? op.out.permute(op[input], moving_axis(rank, rank - 1, rank - 2)) : op[input];
  };
  const ValueId a = as_matrix(0, op[attr::transpose_a], {1, op.shape(0)[0]});
  const ValueId b = as_matrix(1, op[attr::transpose_b], {op.shape(1)[0], 1});

  // The product keeps the axes that a vector operand drops from the result.
  const auto with_both_axes = [&](const Dims& given) {
    Dims shape = with_rank(given, rank_of(op.result().shape));
    if (op.rank(1) == 1) shape.push_back(1);
    if (op.rank(0) == 1) shape.insert(shape.end() - 1, 1);
    return shape;
  };
  const Dims shape = with_both_axes(op.result().shape);
  std::optional<ValueId> bias;
  if (op.has_input(2)) {
    const Dims& given = op.shape(2);
    const Dims trimmed(std::ranges::find_if(given, [](int64_t extent) { return extent != 1; }),
                       given.end());
    bias = op.out.reshape(op[2], shape == op.result().shape ? trimmed : with_both_axes(trimmed));
  }
  return {op.out.reshape(add_with_bias(op, ir::Matmul{}, {a, b}, bias, shape), op.result().shape)};
}

Results convolution(const Site& op) {
  const Dims order = channels_last_order(op.attributes, op.rank(0));
  const ValueId image = op.out.permute(op[0], order);
  const ValueId weights = op.out.permute(op[1], kernel_first_order(op.attributes, op.rank(1)));
  const Window window = window_of(op.attributes, slice(op.out[image].shape, 1, -1),
                                  slice(op.out[weights].shape, 0, -2));
  const ValueId result = add_with_bias(
      op, ir::Convolution{ir::Sliding::of(window), op[attr::groups]}, {image, weights},
      op.has_input(2) ? std::optional(op[2]) : std::nullopt, permuted(op.result().shape, order));
  return {op.out.permute(result, inverse(order))};
}

template <bool average>
Results pool(const Site& op) {
  const Dims order = channels_last_order(op.attributes, op.rank(0));
  const ValueId image = op.out.permute(op[0], order);
  const Window window =
      window_of(op.attributes, slice(op.out[image].shape, 1, -1), op[attr::kernel]);
  const ir::Pool pooling{ir::Sliding::of(window), window.kernel, average,
                         average && !op[attr::exclude_pad]};
  return {op.out.permute(
      op.out.add(pooling, {image}, {op.result().type, permuted(op.result().shape, order)}),
      inverse(order))};
}

}  // namespace

std::vector<Row> linear() {
  using enum OpKind;
  return {
      {AvgPool, pool<true>}, {Convolution, convolution}, {MatMul, matmul}, {MaxPool, pool<false>}};
}

}  // namespace tenon::passes::lowering
