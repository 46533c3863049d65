#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tenon/graph.hpp"

namespace tenon {

/// Builds a graph from calls that return values, and works out ids, types and shapes.
/// Tensors are row-major. Images are channels-last unless `attr::data_format` says otherwise.
class TENON_API Builder {
 public:
  using Tensor = LogicalTensor;

  Tensor input(DataType type, Dims shape, std::optional<Dims> strides = {});
  Tensor constant(DataType type, Dims shape, std::optional<Dims> strides = {});
  /// Marks a value as needed, even if other ops use it.
  Tensor output(const Tensor& value);
  /// Hands over the graph, and leaves the builder empty.
  Graph finish();

  /// Any op with one result. Its type follows from the inputs unless it is given.
  Tensor op(OpKind kind, const std::vector<Tensor>& inputs, const Attributes& attributes = {},
            DataType type = DataType::undef);
  /// Any op with several results.
  std::vector<Tensor> results(std::size_t count, OpKind kind, const std::vector<Tensor>& inputs,
                              const Attributes& attributes = {}, DataType type = DataType::undef);
  /// An op that the caller will run.
  Tensor wildcard(const std::vector<Tensor>& inputs, DataType type, Dims shape);

  Tensor add(const Tensor& a, const Tensor& b) { return op(OpKind::Add, {a, b}); }
  Tensor subtract(const Tensor& a, const Tensor& b) { return op(OpKind::Subtract, {a, b}); }
  Tensor multiply(const Tensor& a, const Tensor& b) { return op(OpKind::Multiply, {a, b}); }
  Tensor divide(const Tensor& a, const Tensor& b) { return op(OpKind::Divide, {a, b}); }
  Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b) {
    return op(OpKind::Select, {condition, a, b});
  }

  /// Each part is multiplied by its scale, if there are any.
  Tensor sum(const std::vector<Tensor>& parts, const std::vector<float>& scales = {});
  /// With one scale and one shift for each position on `axis`.
  Tensor scale_shift(const Tensor& x, const Tensor& scale, const Tensor& shift,
                     std::int64_t axis = -1);

  Tensor relu(const Tensor& x) { return op(OpKind::ReLU, {x}); }
  Tensor gelu(const Tensor& x) { return op(OpKind::GELU, {x}); }
  Tensor sigmoid(const Tensor& x) { return op(OpKind::Sigmoid, {x}); }
  Tensor tanh(const Tensor& x) { return op(OpKind::Tanh, {x}); }
  Tensor swish(const Tensor& x) { return multiply(x, sigmoid(x)); }
  Tensor clamp(const Tensor& x, float min, float max);
  Tensor cast(const Tensor& x, DataType type) { return op(OpKind::TypeCast, {x}, {}, type); }

  /// With one scale and zero point for the whole tensor.
  Tensor quantize(const Tensor& x, DataType type, float scale, std::int64_t zero_point = 0);
  Tensor dequantize(const Tensor& x, float scale, std::int64_t zero_point = 0);

  Tensor matmul(const Tensor& a, const Tensor& b, const std::optional<Tensor>& bias = {},
                const Attributes& attributes = {});
  /// Strides and dilations default to 1, and padding to 0. Weights default to `XIO`.
  Tensor convolution(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias = {},
                     const Attributes& attributes = {});
  /// Each channel of `x` gives `multiplier` channels. Weights are [kernel..., channels,
  /// multiplier].
  Tensor depthwise_convolution(const Tensor& x, const Tensor& weights,
                               const std::optional<Tensor>& bias = {},
                               const Attributes& attributes = {});
  /// Takes each sample of `x` as one row. Weights are [outputs, the axes of a sample...].
  Tensor inner_product(const Tensor& x, const Tensor& weights,
                       const std::optional<Tensor>& bias = {});
  /// Quantises each row of `x` by its own range as it runs, and multiplies by weights that come
  /// from a Dequantize of s8.
  Tensor hybrid_matmul(const Tensor& x, const Tensor& weights, bool symmetric = true,
                       const Attributes& attributes = {});
  /// Strides default to the kernel, and padding to 0.
  Tensor max_pool(const Tensor& x, const Dims& kernel, const Attributes& attributes = {});
  /// As `max_pool`. Padding is left out of the average unless `attr::exclude_pad` is false.
  Tensor avg_pool(const Tensor& x, const Dims& kernel, const Attributes& attributes = {});

  Tensor softmax(const Tensor& x, std::int64_t axis = -1);
  Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                    float epsilon = 1e-5F);
  Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& gamma, const Tensor& beta,
                    float epsilon = 1e-5F);

  Tensor reshape(const Tensor& x, const Dims& shape);
  Tensor transpose(const Tensor& x, const Dims& order);
  Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis);
  Tensor pad(const Tensor& x, const Dims& begin, const Dims& end, float value = 0);
  /// Sees `axis` as [groups, rest], and turns it into [rest, groups].
  Tensor channel_shuffle(const Tensor& x, std::int64_t groups, std::int64_t axis = -1);

 private:
  Tensor tensor(DataType type, Dims shape, std::optional<Dims> strides, Property property);
  void append(OpKind kind, std::vector<Tensor> inputs, std::vector<Tensor> outputs,
              Attributes attributes);

  Graph graph_;
  Id next_tensor_ = 1;
};

}  // namespace tenon
