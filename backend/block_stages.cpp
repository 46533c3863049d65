#include "backend/block_stages.hpp"

#include <array>

namespace tenon::ir {

std::vector<BlockStage> stages_of(const DepthwiseBlock& block,
                                  const std::vector<TensorType>& inputs, const TensorType& output) {
  const Sliding pointwise{{1, 1}, {1, 1}, {0, 0}, {0, 0}};
  const std::array posts{&block.expand, &block.depthwise, &block.project};
  std::vector<BlockStage> stages;
  size_t offset = 0;
  for (size_t i = 0; i < posts.size(); ++i) {
    const auto added = static_cast<size_t>(block.counts[i]);
    if (added == 0) continue;
    const bool is_depthwise = i == 1;
    Dims shape = i == 0 ? inputs[0].shape : output.shape;
    shape.back() = with_rank(inputs[offset + 1].shape, 4).back();
    stages.push_back(
        {{is_depthwise ? block.window : pointwise, is_depthwise ? shape.back() : 1, *posts.at(i)},
         is_depthwise,
         offset,
         1 + added,
         {DataType::f32, shape}});
    offset += added;
  }
  stages.back().result.type = output.type;
  return stages;
}

}  // namespace tenon::ir
