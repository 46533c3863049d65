#include "tools/support/work.hpp"

#include <algorithm>

#include "backend/block_stages.hpp"

namespace tenon::tools {
namespace {

double elements(const Dims& shape) { return static_cast<double>(element_count(shape)); }
double columns(const Dims& shape) { return static_cast<double>(shape.back()); }
// Of a batch of matrices. Those of an image are its pixels.
double rows(const Dims& shape) { return elements(slice(shape, 0, -1)); }

struct MultiplyAdds {
  std::vector<ir::TensorType> in;
  ir::TensorType out;

  double operator()(const auto& /*op*/) const { return 0; }
  double operator()(const ir::Matmul& /*op*/) const {
    return elements(out.shape) * columns(in[0].shape);
  }
  double operator()(const ir::CompressedMatmul& /*op*/) const { return (*this)(ir::Matmul()); }
  double operator()(const ir::Attention& /*op*/) const {
    const double scores = rows(out.shape) * columns(in[ir::Attention::keys].shape);
    return scores * (columns(in[0].shape) + columns(out.shape));
  }
  double operator()(const ir::Convolution& /*op*/) const {
    return rows(out.shape) * elements(in[1].shape);
  }
  double operator()(const ir::BinaryConvolution& /*op*/) const {
    return (*this)(ir::Convolution());
  }
  double operator()(const ir::Deconvolution& /*op*/) const {
    return rows(in[0].shape) * elements(in[1].shape);
  }
  double operator()(const ir::WeightsGradient& /*op*/) const {
    return rows(in[1].shape) * elements(out.shape);
  }
  double operator()(const ir::Recurrent& /*op*/) const {
    return rows(in[0].shape) * (elements(in[1].shape) + elements(in[2].shape));
  }
  // The way there, and two products for each of its own on the way back.
  double operator()(const ir::RecurrentGradient& /*op*/) const {
    return 3 * (*this)(ir::Recurrent());
  }
  double operator()(const ir::DepthwiseBlock& op) const {
    double sum = 0;
    for (const ir::BlockStage& stage : stages_of(op, in, out))
      sum += rows(stage.result.shape) * elements(in[stage.offset + 1].shape);
    return sum;
  }
};

}  // namespace

double flops_of(const ir::Graph& graph, const ir::Node& node) {
  MultiplyAdds count{{}, graph.output_of(node)};
  for (const ir::ValueId input : node.inputs) count.in.push_back(graph.value(input));
  return 2 * std::visit(count, node.op);
}

double bytes_moved_by(const ir::Graph& graph, const ir::Node& node) {
  std::set<ir::ValueId> tensors(node.inputs.begin(), node.inputs.end());
  tensors.insert(node.outputs.begin(), node.outputs.end());
  size_t bytes = 0;
  for (const ir::ValueId id : tensors) {
    const ir::Value& value = graph.value(id);
    // The gaps in a strided tensor are not moved.
    bytes += value.strides ? std::min(value.bytes(), bytes_of(value.type, value.elements()))
                           : value.bytes();
  }
  return static_cast<double>(bytes);
}

}  // namespace tenon::tools
