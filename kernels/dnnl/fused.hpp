#pragma once

#include <functional>

#include "kernels/dnnl/primitive.hpp"

namespace tenon::kernels::onednn {

/// How an op with an epilogue is put to oneDNN.
struct Recipe {
  /// The role of each of the op's operands, and its layout as it will arrive.
  std::vector<Primitive::Argument> operands;
  std::vector<Packing> packings;
  /// Shows oneDNN a tensor that has the rank of the op's result.
  std::function<Desc(const Layout&)> describe_result;
  /// Shows it a bias of this type. Unset if the primitive takes none.
  std::function<Desc(DataType)> describe_bias;
  /// Returns an empty descriptor if oneDNN has no implementation.
  std::function<dnnl::primitive_desc(const Desc& bias, const Desc& result,
                                     const dnnl::primitive_attr&)>
      create;
  /// Whether it can write a result with these strides at full speed. Dense ones it always can.
  bool writes_strided = false;
  /// The axes of the weights, as oneDNN sees them, that make up the output channels.
  int channel_mask = 0;
};

/// Whether the op multiplies bytes.
bool has_integers(const Problem& problem);
/// With the op's zero point, which decides how weights are packed.
dnnl::primitive_attr product_attributes(const Problem& problem);
/// A request to get the weights in the layout that a primitive chose.
Packing weight_packing(const Problem& problem, const Desc& from, const Desc& to);

/// The primitive, with as much of the epilogue as oneDNN computes rightly and fast. The rest
/// follows as a pass of our own.
Offer fused_kernel(const Problem& problem, const Recipe& recipe);

}  // namespace tenon::kernels::onednn
