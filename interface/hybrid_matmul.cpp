#include "tenon/builder.hpp"

namespace tenon {

Builder::Tensor Builder::hybrid_matmul(const Tensor& x, const Tensor& weights, bool symmetric,
                                       const Attributes& attributes) {
  const bool is_vector = x.shape && x.shape->size() == 1;
  const bool transposed =
      attributes.find(attr::transpose_a.name) != nullptr && attributes[attr::transpose_a];
  const Attribute axis = attr::axis(transposed && !is_vector ? -2 : -1);
  std::vector<Tensor> inputs = results(symmetric ? 1 : 2, OpKind::QuantizationParameters, {x},
                                       {axis, attr::symmetric(symmetric)});
  inputs.insert(inputs.begin(), x);
  const Attributes per_row{attr::qtype("per_row"), axis};
  inputs[0] = op(OpKind::DynamicQuantize, inputs, per_row, DataType::s8);
  return matmul(op(OpKind::DynamicDequantize, inputs, per_row), weights, {}, attributes);
}

}  // namespace tenon
