// Gives every value strides, with as few copies as it can. Wishes travel backwards, from the
// outputs and from ops that need a layout, so that producers can write what is wanted. Then each
// op chooses, going forwards, and a copy is made wherever a wish did not come true.

#include <algorithm>

#include "backend/views.hpp"
#include "kernels/exact_pool.hpp"
#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Value;
using ir::ValueId;
using patterns::is;

// Strides without gaps, in the order of another tensor of the same rank.
Dims ordered_like(const Dims& shape, const Dims& model_shape, const Dims& model_strides) {
  return strides_in_order(shape, memory_order(model_shape, model_strides));
}

bool works_on_each_channel(const Node& node) {
  return is<ir::Pool, ir::Spread, ir::Unpool, ir::Resample>(node);
}

// How many of the first inputs are images or the like, which must lie without gaps.
size_t image_count(const Node& node) {
  if (is<ir::Recurrent, ir::RecurrentGradient>(node)) return node.inputs.size();
  if (is<ir::WeightsGradient, ir::Unpool>(node)) return 2;
  return is<ir::Convolution, ir::Deconvolution, ir::DepthwiseBlock, ir::RoiPool, ir::Binarize,
            ir::BinaryConvolution>(node) ||
                 works_on_each_channel(node)
             ? 1
             : 0;
}

Dims planar_strides(const Dims& image) {
  return strides_in_order(image, moving_axis(rank_of(image), rank_of(image) - 1, 1));
}

// Whether a reshape joins axes, and so works only on some layouts.
bool joins_axes(const Dims& from, const Dims& to) {
  Dims reversed = identity_order(rank_of(from));
  std::ranges::reverse(reversed);
  return !reshaped_strides(from, strides_in_order(from, reversed), to);
}

class LayoutAssigner {
 public:
  explicit LayoutAssigner(ir::Graph& graph)
      : graph_(graph), out_(graph), wishes_(graph.value_count()) {}

  void run() {
    const std::vector<NodeId> schedule = graph_.schedule();
    for (const ir::Port& port : graph_.outputs())
      if (port.strides) wish(port.value, *port.strides);
    for (auto id = schedule.rbegin(); id != schedule.rend(); ++id)
      pass_wishes_back(graph_.node(*id));
    for (const NodeId id : schedule) {
      out_.set_origins(graph_.node(id).origins);
      lay_out(id);
    }
    const ir::Storages storages(graph_);
    std::set<ValueId> claimed;
    for (size_t port = 0; port < graph_.outputs().size(); ++port)
      place_output(port, storages, claimed);
  }

 private:
  void wish(ValueId id, Dims strides) {
    if (!wishes_[id]) wishes_[id] = std::move(strides);
  }

  void pass_wishes_back(const Node& node) {
    const Value& result = graph_.output_of(node);
    const std::optional<Dims>& wanted = wishes_[node.outputs[0]];
    if (image_count(node) > 0) {
      for (size_t i = 0; i < image_count(node); ++i)
        wish(node.inputs[i], dense_strides(graph_.input_of(node, i).shape));
    } else if (is<ir::Reshape>(node)) {
      const Dims& shape = graph_.input_of(node, 0).shape;
      const std::optional<Dims> undone =
          wanted ? reshaped_strides(result.shape, *wanted, shape) : std::nullopt;
      if (undone || joins_axes(shape, result.shape))
        wish(node.inputs[0], undone.value_or(dense_strides(shape)));
    } else if (wanted && is<ir::Permute>(node)) {
      wish(node.inputs[0], permuted(*wanted, inverse(node.as<ir::Permute>()->order)));
    } else if (wanted && is<ir::Eltwise, ir::Concat, ir::Pad>(node)) {
      for (const ValueId input : node.inputs)
        if (graph_.value(input).shape == result.shape || is<ir::Concat, ir::Pad>(node))
          wish(input, ordered_like(graph_.value(input).shape, result.shape, *wanted));
    }
  }

  ValueId copy(ValueId id, const Dims& strides) {
    const ValueId result = out_.add(ir::copy_op(), {id}, graph_.value(id));
    out_.set_strides(result, strides);
    return result;
  }

  void make_dense(NodeId node, size_t input) {
    const ValueId id = graph_.node(node).inputs[input];
    const Value& value = graph_.value(id);
    if (is_dense(value.shape, *value.strides)) return;
    if (!dense_copies_.contains(id)) dense_copies_[id] = copy(id, dense_strides(value.shape));
    out_.set_input(node, input, dense_copies_[id]);
  }

  bool pools_exactly(const Node& node) const {
    const auto* pool = node.as<ir::Pool>();
    return pool != nullptr && kernels::pools_exactly(*pool, graph_.input_of(node, 0).type);
  }

  // Images with channels first are left so, if their rows are long enough to fill vectors.
  bool stays_planar(const Node& node) const {
    constexpr int64_t shortest_row = 12;
    const auto is_planar = [&](ValueId id) {
      const Value& image = graph_.value(id);
      return same_strides(image.shape, *image.strides, planar_strides(image.shape));
    };
    return works_on_each_channel(node) && !pools_exactly(node) &&
           std::max(graph_.input_of(node, 0).shape.end()[-2],
                    graph_.output_of(node).shape.end()[-2]) >= shortest_row &&
           std::ranges::all_of(std::span(node.inputs).first(image_count(node)), is_planar);
  }

  void lay_out(NodeId id) {
    const Node& node = graph_.node(id);
    if (is<ir::Pack>(node)) return;
    if (ir::is_view(node.op)) {
      if (!strides_through(graph_, node, *graph_.input_of(node, 0).strides)) make_dense(id, 0);
      out_.set_strides(node.outputs[0],
                       strides_through(graph_, node, *graph_.input_of(node, 0).strides).value());
      return;
    }
    if (stays_planar(node)) {
      out_.set_strides(node.outputs[0], planar_strides(graph_.output_of(node).shape));
      return;
    }
    for (size_t i = 0; i < image_count(node); ++i) make_dense(id, i);
    // An epilogue runs along rows, and would gather an operand that lies otherwise.
    const bool has_epilogue = ir::epilogue_of(node.op) != nullptr || is<ir::DepthwiseBlock>(node);
    for (size_t i = ir::operand_count(node.op); i < node.inputs.size() && has_epilogue; ++i) {
      const Value& operand = graph_.input_of(node, i);
      if (operand.rank() > 0 && operand.shape.back() > 1 && operand.strides->back() > 1)
        make_dense(id, i);
    }
    for (const ValueId output : node.outputs)
      out_.set_strides(output, choose_strides(node, output));
  }

  Dims choose_strides(const Node& node, ValueId output) const {
    const Dims& shape = graph_.value(output).shape;
    const std::optional<Dims>& wanted = wishes_[output];
    if (is<ir::Matmul, ir::CompressedMatmul, ir::Attention>(node) && wanted && wanted->back() == 1)
      return *wanted;
    if (is<ir::WeightsGradient>(node) && wanted) return *wanted;
    if (!is<ir::Eltwise, ir::Concat, ir::Pad>(node)) return dense_strides(shape);
    if (wanted) return *wanted;

    const auto size = [&](ValueId id) {
      return graph_.value(id).rank() == rank_of(shape) ? graph_.value(id).elements() : -1;
    };
    const auto largest = std::ranges::max_element(node.inputs, {}, size);
    if (largest == node.inputs.end() || size(*largest) < 0) return dense_strides(shape);
    return ordered_like(shape, graph_.value(*largest).shape, *graph_.value(*largest).strides);
  }

  // An output is written where it is made, if nothing else has a claim on that memory.
  void place_output(size_t index, const ir::Storages& storages, std::set<ValueId>& claimed) {
    const ir::Port& port = graph_.outputs()[index];
    const Value& value = graph_.value(port.value);
    const Dims strides =
        port.strides.value_or(ordered_like(value.shape, value.shape, *value.strides));
    const ValueId storage = storages.of(port.value);
    const Node* maker = graph_.producer_of(storage);
    if (maker != nullptr && storages.is_covered_by(port.value) &&
        same_strides(value.shape, strides, *value.strides) && claimed.insert(storage).second)
      return;
    const Node* producer = graph_.producer_of(port.value);
    out_.set_origins(producer != nullptr ? producer->origins : std::vector<Id>());
    out_.set_output(index, copy(port.value, strides));
  }

  const ir::Graph& graph_;
  ir::Rewriter out_;
  std::vector<std::optional<Dims>> wishes_;
  std::map<ValueId, ValueId> dense_copies_;
};

}  // namespace

void assign_layouts(Compilation& compilation) { LayoutAssigner(compilation.graph).run(); }

}  // namespace tenon::passes
