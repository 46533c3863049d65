#pragma once

#include <type_traits>
#include <vector>

#include "backend/graph.hpp"

namespace tenon::ir {

/// One convolution of a DepthwiseBlock.
struct BlockStage {
  Convolution op;
  bool is_depthwise;
  size_t offset;  ///< Its input i, apart from the image, is the block's input `offset + i`.
  size_t count;   ///< Of its inputs, with the image.
  TensorType result;

  /// Picks its inputs from a list with one entry for each of the block's.
  template <class T>
  std::vector<T> inputs_from(const std::vector<T>& all, std::type_identity_t<T> image) const {
    std::vector<T> own(all.begin() + offset, all.begin() + offset + count);
    own[0] = std::move(image);
    return own;
  }
};

/// The stages that a block has, in order.
std::vector<BlockStage> stages_of(const DepthwiseBlock& block,
                                  const std::vector<TensorType>& inputs, const TensorType& output);

}  // namespace tenon::ir
