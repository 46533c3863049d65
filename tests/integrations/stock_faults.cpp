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

bool has_window_in_padding(const Op& op) {
  const Dims& shape = *op.inputs[0].shape;
  const Dims space = slice(permuted(shape, channels_last_order(op.attributes, rank_of(shape))), 1, -1);
  const Window window = window_of(op.attributes, space, op.attributes[attr::kernel]);
  for (size_t i = 0; i < space.size(); ++i)
    if ((window.output[i] - 1) * window.strides[i] >= window.pads_begin[i] + space[i]) return true;
  return false;
}

}  // namespace

bool stock_is_wrong_for(const Op& op) {
  switch (op.kind) {
    case GroupNorm: return !std::ranges::all_of(std::span(op.outputs).subspan(1), is_row_major);
    case AvgPoolBackward:
    case MaxPoolBackward: return *op.outputs[0].strides != dense_strides(*op.outputs[0].shape);
    case ConvolutionBackwardWeights:
    case ConvTransposeBackwardWeights: return op.inputs[0].type == DataType::bf16;
    case MaxPool: return has_window_in_padding(op);
    case ReduceMax:
    case ReduceMin: return is_empty(op.inputs[0]);
    default: return false;
  }
}

}  // namespace tenon::test
