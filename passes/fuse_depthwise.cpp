// Joins a depthwise convolution with the 1x1 convolutions before and after it, where the images
// between them are too large to stay in the cache.

#include "kernels/processor.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using ir::Node;

class BlockFuser {
 public:
  explicit BlockFuser(Compilation& compilation)
      : graph_(compilation.graph), out_(compilation.graph), target_(compilation.target) {}

  void run() {
    for (const ir::NodeId id : graph_.schedule())
      if (const Node& node = graph_.node(id); !node.erased && is_depthwise(node)) fuse(id, node);
  }

 private:
  bool is_f32_convolution(const Node& node) const {
    return node.as<ir::Convolution>() != nullptr && graph_.input_of(node, 0).rank() == 4 &&
           graph_.input_of(node, 0).type == DataType::f32 &&
           graph_.input_of(node, 1).type == DataType::f32;
  }

  bool is_depthwise(const Node& node) const {
    return is_f32_convolution(node) && graph_.input_of(node, 1).shape[2] == 1 &&
           node.as<ir::Convolution>()->groups == graph_.output_of(node).shape.back();
  }

  // Each band reads all of the weights, so they have to stay in the cache too.
  bool is_small_pointwise(const Node& node) const {
    if (!is_f32_convolution(node)) return false;
    const ir::Convolution& op = *node.as<ir::Convolution>();
    const ir::Value& weights = graph_.input_of(node, 1);
    return op.groups == 1 && weights.shape[0] * weights.shape[1] == 1 &&
           element_count(op.window.strides) == 1 &&
           slice(graph_.input_of(node, 0).shape, 0, -1) ==
               slice(graph_.output_of(node).shape, 0, -1) &&
           weights.elements() * 4 <= kernels::l2_cache_bytes() / 4;
  }

  bool is_only_an_image(const ir::Value& value) const {
    return value.users.size() == 1 && !value.is_output() &&
           &graph_.input_of(graph_.node(*value.users.begin()), 0) == &value;
  }

  // The cache also has to hold the other images and the weights.
  bool crowds_cache(const ir::Value& image) const {
    return image.elements() * 4 / target_.threads > kernels::l2_cache_bytes() / 8;
  }

  void fuse(ir::NodeId id, const Node& node) {
    const ir::Value& image = graph_.input_of(node, 0);
    const ir::Value& result = graph_.output_of(node);
    // Threads that share an image each expand the rows where their parts meet.
    constexpr int64_t fewest_own_rows = 7;
    const bool expands = image.producer != ir::no_node && is_only_an_image(image) &&
                         is_small_pointwise(graph_.node(image.producer)) &&
                         image.shape[0] * image.shape[1] >= fewest_own_rows * target_.threads;
    const bool projects =
        is_only_an_image(result) && is_small_pointwise(graph_.node(*result.users.begin()));
    if (!(expands && crowds_cache(image)) && !(projects && crowds_cache(result))) return;

    ir::DepthwiseBlock block{node.as<ir::Convolution>()->window, {0, 0, 0}};
    std::vector<ir::NodeId> members;
    std::vector inputs{expands ? graph_.node(image.producer).inputs[0] : node.inputs[0]};
    const auto add_stage = [&](ir::NodeId member, int64_t& count, ir::Program& post) {
      const Node& stage = graph_.node(member);
      members.push_back(member);
      inputs.insert(inputs.end(), stage.inputs.begin() + 1, stage.inputs.end());
      count = std::ssize(stage.inputs) - 1;
      post = *ir::epilogue_of(stage.op);
    };
    if (expands) add_stage(image.producer, block.counts[0], block.expand);
    add_stage(id, block.counts[1], block.depthwise);
    if (projects) add_stage(*result.users.begin(), block.counts[2], block.project);
    out_.inherit_origins(members);
    out_.replace_node(members.back(),
                      {out_.add(block, inputs, graph_.output_of(graph_.node(members.back())))});
  }

  const ir::Graph& graph_;
  ir::Rewriter out_;
  Target target_;
};

}  // namespace

void fuse_depthwise(Compilation& compilation) {
  // Where it may lower the precision, oneDNN's products on the matrix units gain more.
  if (compilation.target.fpmath == FpMath::strict || !kernels::has_matrix_units())
    BlockFuser(compilation).run();
}

}  // namespace tenon::passes
