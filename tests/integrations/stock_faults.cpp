#include "tests/integrations/stock_faults.hpp"

#include <algorithm>
#include <span>

#include "interface/geometry.hpp"

namespace tenon::test {
namespace {

using enum OpKind;

bool is_empty(const LogicalTensor& tensor) { return tensor.bytes() == 0; }
bool is_row_major(const LogicalTensor& tensor) {
  return same_strides(*tensor.shape, *tensor.strides, dense_strides(*tensor.shape));
}

bool repeats_elements(const LogicalTensor& tensor) {
  return may_overlap(*tensor.shape, *tensor.strides);
}
bool all_row_major(std::span<const LogicalTensor> tensors, size_t from) {
  return std::ranges::all_of(tensors.subspan(from), is_row_major);
}

bool has_window_in_padding(const Op& op) {
  const Dims& shape = *op.inputs[0].shape;
  const Dims space =
      slice(permuted(shape, channels_last_order(op.attributes, rank_of(shape))), 1, -1);
  const Window window = window_of(op.attributes, space, op.attributes[attr::kernel]);
  for (size_t i = 0; i < space.size(); ++i)
    if ((window.output[i] - 1) * window.strides[i] >= window.pads_begin[i] + space[i]) return true;
  return false;
}

}  // namespace

bool stock_is_wrong_for(const Op& op) {
  if (std::ranges::any_of(op.inputs, repeats_elements)) return true;
  if (op.kind == GroupNorm && op.inputs[0].shape->size() > 5) return true;
  switch (op.kind) {
    case BatchNormTrainingBackward:
      return op.outputs.size() == 1 || !all_row_major(op.inputs, 2) ||
             !all_row_major(op.outputs, 1);
    case BatchNormForwardTraining:
    case DynamicDequantize:
    case GroupNorm: return !all_row_major(op.inputs, 1) || !all_row_major(op.outputs, 1);
    case LogSoftmaxBackward:
    case SoftMaxBackward:
    case AvgPoolBackward:
    case MaxPoolBackward: return *op.outputs[0].strides != dense_strides(*op.outputs[0].shape);
    case LayerNormBackward: return !is_row_major(op.inputs[1]);
    case ConvolutionBackwardWeights:
      return op.inputs[0].type == DataType::bf16 || !is_row_major(op.outputs[0]);
    case ConvTransposeBackwardWeights:
      return op.inputs[0].type == DataType::bf16 ||
             op.attributes[attr::auto_pad].starts_with("SAME");
    case MaxPool: return has_window_in_padding(op);
    case ReduceMax:
    case ReduceMin: return is_empty(op.inputs[0]);
    default: return false;
  }
}

}  // namespace tenon::test
