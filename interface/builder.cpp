#include "tenon/builder.hpp"

#include <cctype>

#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

using Tensor = Builder::Tensor;

// The type of the input that the port is tied to; failing that, for the first result, of the
// first input whose type it takes; failing that, the first type that it takes.
DataType result_type(const Schema& schema, size_t index, const std::vector<Tensor>& inputs) {
  const PortSchema& port = schema.outputs[index];
  for (size_t i = 0; i < std::min(inputs.size(), schema.inputs.size()); ++i)
    if (port.tie != ' ' && port.tie == schema.inputs[i].tie) return inputs[i].type;
  for (const Tensor& input : inputs)
    if (index == 0 && std::ranges::contains(port.types, input.type)) return input.type;
  return port.types.front();
}

std::vector<Tensor> with_bias(std::vector<Tensor> inputs, const std::optional<Tensor>& bias) {
  if (bias) inputs.push_back(*bias);
  return inputs;
}

Attributes over(Attributes defaults, const Attributes& given) {
  for (const auto& [name, value] : given) defaults.set({name, value});
  return defaults;
}

Attributes unpadded(const Dims& strides) {
  const Dims zeros(strides.size(), 0);
  return {attr::strides(strides), attr::pads_begin(zeros), attr::pads_end(zeros)};
}

}  // namespace

Tensor Builder::tensor(DataType type, Dims shape, std::optional<Dims> strides, Property property) {
  Tensor result{next_tensor_++, type, std::move(shape), std::move(strides), property};
  check_description(result);
  if (!result.strides && result.has_full_shape()) result.strides = dense_strides(*result.shape);
  return result;
}

void Builder::append(OpKind kind, std::vector<Tensor> inputs, std::vector<Tensor> outputs,
                     Attributes attributes) {
  Op op(graph_.ops().size(), kind, std::move(inputs), std::move(outputs), std::move(attributes));
  op.name = cat(kind, "_", op.id);
  for (char& letter : op.name) letter = static_cast<char>(std::tolower(letter));
  graph_.add(std::move(op));
}

Tensor Builder::input(DataType type, Dims shape, std::optional<Dims> strides) {
  return tensor(type, std::move(shape), std::move(strides), Property::variable);
}

Tensor Builder::constant(DataType type, Dims shape, std::optional<Dims> strides) {
  return tensor(type, std::move(shape), std::move(strides), Property::constant);
}

Tensor Builder::output(const Tensor& value) {
  append(OpKind::End, {value}, {}, {});
  return value;
}

Graph Builder::finish() { return std::exchange(graph_, {}); }

Tensor Builder::op(OpKind kind, const std::vector<Tensor>& inputs, const Attributes& attributes,
                   DataType type) {
  return results(1, kind, inputs, attributes, type).front();
}

std::vector<Tensor> Builder::results(size_t count, OpKind kind, const std::vector<Tensor>& inputs,
                                     const Attributes& attributes, DataType type) {
  const Schema& schema = schema_of(kind);
  if (schema.infer == nullptr || count > schema.outputs.size())
    fail(Status::invalid_argument, "the builder cannot work out ", count, " results of ", kind);
  Op op(graph_.ops().size(), kind, inputs, {}, attributes);
  for (size_t i = 0; i < count; ++i)
    op.outputs.push_back({next_tensor_++, i == 0 && type != DataType::undef
                                              ? type
                                              : result_type(schema, i, inputs)});
  op = validated(std::move(op));

  // Where an input's shape is left for compile time, so are those of the results.
  if (std::ranges::all_of(inputs, &Tensor::has_full_shape)) {
    Shapes shapes;
    for (const Tensor& input : inputs) shapes.push_back(*input.shape);
    shapes = infer_output_shapes(op, shapes);
    for (size_t i = 0; i < count; ++i) {
      op.outputs[i].shape = shapes[i];
      op.outputs[i].strides = dense_strides(shapes[i]);
    }
  }
  append(kind, inputs, op.outputs, op.attributes);
  return op.outputs;
}

Tensor Builder::wildcard(const std::vector<Tensor>& inputs, DataType type, Dims shape) {
  Tensor result = input(type, std::move(shape));
  append(OpKind::Wildcard, inputs, {result}, {});
  return result;
}

Tensor Builder::clamp(const Tensor& x, float min, float max) {
  return op(OpKind::Clamp, {x}, {attr::min(min), attr::max(max)});
}

Tensor Builder::quantize(const Tensor& x, DataType type, float scale, int64_t zero_point) {
  return op(OpKind::Quantize, {x}, {attr::scales({scale}), attr::zps({zero_point})}, type);
}

Tensor Builder::dequantize(const Tensor& x, float scale, int64_t zero_point) {
  return op(OpKind::Dequantize, {x}, {attr::scales({scale}), attr::zps({zero_point})});
}

Tensor Builder::matmul(const Tensor& a, const Tensor& b, const std::optional<Tensor>& bias,
                       const Attributes& attributes) {
  return op(OpKind::MatMul, with_bias({a, b}, bias), attributes);
}

Tensor Builder::convolution(const Tensor& x, const Tensor& weights,
                            const std::optional<Tensor>& bias, const Attributes& attributes) {
  const Dims ones(std::max<size_t>(weights.shape.value_or(Dims{}).size(), 2) - 2, 1);
  return op(OpKind::Convolution, with_bias({x, weights}, bias),
            over(unpadded(ones).set(attr::dilations(ones)), attributes));
}

Tensor Builder::max_pool(const Tensor& x, const Dims& kernel, const Attributes& attributes) {
  return op(OpKind::MaxPool, {x}, over(unpadded(kernel).set(attr::kernel(kernel)), attributes));
}

Tensor Builder::avg_pool(const Tensor& x, const Dims& kernel, const Attributes& attributes) {
  return op(
      OpKind::AvgPool, {x},
      over(unpadded(kernel).set(attr::kernel(kernel)).set(attr::exclude_pad(true)), attributes));
}

Tensor Builder::softmax(const Tensor& x, int64_t axis) {
  return op(OpKind::SoftMax, {x}, {attr::axis(axis)});
}

Tensor Builder::layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                           float epsilon) {
  return op(OpKind::LayerNorm, {x, gamma, beta}, {attr::epsilon(epsilon), attr::keep_stats(false)});
}

Tensor Builder::group_norm(const Tensor& x, int64_t groups, const Tensor& gamma, const Tensor& beta,
                           float epsilon) {
  return op(OpKind::GroupNorm, {x, gamma, beta},
            {attr::groups(groups), attr::epsilon(epsilon), attr::keep_stats(false)});
}

Tensor Builder::reshape(const Tensor& x, const Dims& shape) {
  return op(OpKind::StaticReshape, {x}, {attr::shape(shape), attr::special_zero(false)});
}

Tensor Builder::transpose(const Tensor& x, const Dims& order) {
  return op(OpKind::StaticTranspose, {x}, {attr::order(order)});
}

Tensor Builder::concat(const std::vector<Tensor>& parts, int64_t axis) {
  return op(OpKind::Concat, parts, {attr::axis(axis)});
}

}  // namespace tenon
