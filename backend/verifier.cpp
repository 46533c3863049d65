#include "backend/verifier.hpp"

#include <utility>

#include "backend/block_stages.hpp"
#include "backend/rewriter.hpp"
#include "backend/text_form.hpp"
#include "backend/views.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon::ir {
namespace {

void require(bool holds, const auto&... what) {
  if (!holds) fail(Status::invalid_graph, "expected ", what...);
}

class NodeVerifier {
 public:
  NodeVerifier(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  void operator()(const Spec& spec) const {
    Op op(node_.origins.empty() ? 0 : node_.origins[0], spec.kind, {}, {}, spec.attributes);
    Shapes shapes;
    for (const ValueId id : node_.inputs) {
      op.inputs.push_back({0, graph_.value(id).type});
      shapes.push_back(graph_.value(id).shape);
    }
    for (const ValueId id : node_.outputs)
      op.outputs.push_back({0, graph_.value(id).type, graph_.value(id).shape});
    require(schema_of(spec.kind).infer != nullptr, "an op that Tenon runs");
    shapes = infer_output_shapes(validated(op), shapes);
    for (size_t i = 0; i < shapes.size(); ++i) require(out(i) == shapes[i], "shape ", shapes[i]);
  }

  void operator()(const Eltwise& op) const {
    const Dims domain = graph_.domain_of(node_);
    check_program(op.steps, 0, rank_of(domain));
    require(!op.steps.reads(Operand::Kind::head), "no head outside an epilogue");
    require(!node_.outputs.empty() && op.steps.results.size() == node_.outputs.size(),
            "one result for each output");
    require(op.steps.is_pointwise() ? op.axis == 0 : op.axis < 0 && op.axis >= -rank_of(domain),
            "an axis, counted from the end, exactly if there are steps along one");
    Dims line = domain;
    if (op.axis != 0) line.end()[op.axis] = 1;
    for (size_t i = 0; i < node_.outputs.size(); ++i)
      require(out(i) == domain || out(i) == line, "outputs of shape ", domain);
  }

  void operator()(const Dequantize& /*op*/) const {
    check_arity(3, 1);
    check_codes(0);
    require(out() == in(0), "the shape of the codes");
  }

  void operator()(const CompressedMatmul& op) const {
    (*this)(Matmul{op.post});
    check_codes(1);
  }

  void operator()(const Attention& op) const {
    require(node_.inputs.size() >= Attention::operands && node_.outputs.size() == 1,
            "7 operands and one output");
    const Dims scores = product_shape(in(0), in(Attention::keys));
    require(out() == product_shape(scores, in(Attention::values)) &&
                slice(out(), 0, -1) == slice(scores, 0, -1),
            "a result with the rows of the scores");
    check_codes(Attention::keys);
    check_codes(Attention::values);
    check_post(op.scores, scores);
  }

  void operator()(const Matmul& op) const {
    check_epilogue(op.post);
    require(out() == product_shape(in(0), in(1)), "a result [..., M, N]");
  }

  void operator()(const Convolution& op) const {
    check_epilogue(op.post);
    require(in(1).size() == in(0).size() && in(1).size() > 2, "weights of the image's rank");
    check_window(op.window, slice(in(1), 0, -2), out());
    check_groups(op.groups, in(1), out());
  }

  void operator()(const DepthwiseBlock& op) const {
    require(op.counts.size() == 3 && std::ranges::min(op.counts) >= 0 && op.counts[1] > 0 &&
                std::ranges::max(op.counts) < std::ssize(node_.inputs),
            "counts for three stages, with a depthwise one");
    check_arity(1 + op.counts[0] + op.counts[1] + op.counts[2], 1);
    require(in(0).size() == 4 && out().size() == 4, "images of two axes");
    std::vector<TensorType> inputs;
    for (const ValueId id : node_.inputs) inputs.push_back(graph_.value(id));
    TensorType image = inputs[0];
    for (const BlockStage& stage : stages_of(op, inputs, graph_.output_of(node_))) {
      Graph alone;
      Rewriter rewriter(alone);
      std::vector<ValueId> operands;
      for (const TensorType& input : stage.inputs_from(inputs, image))
        operands.push_back(
            rewriter.add_input(operands.size(), input, dense_strides(input.shape), false));
      image = stage.result;
      NodeVerifier(alone, *alone.producer_of(rewriter.add(stage.op, operands, image)))(stage.op);
      const Dims& weights = inputs[stage.offset + 1].shape;
      require(stage.is_depthwise ? weights[2] == 1 : weights[0] == 1 && weights[1] == 1,
              "depthwise weights between 1x1 ones");
    }
    require(image.shape == out(), "the last stage's shape");
  }

  void operator()(const Pool& op) const {
    check_epilogue(op.post);
    check_window(op.window, op.kernel, out());
    require(out().back() == in(0).back(), "the input's channels");
  }

  void operator()(const WeightsGradient& op) const {
    check_arity(2, 1);
    require(out().size() == in(0).size() && out().size() > 2, "weights of the image's rank");
    check_window(op.window, slice(out(), 0, -2), in(1));
    check_groups(op.groups, out(), in(1));
  }

  void operator()(const Spread& op) const {
    (*this)(Pool{op.window, op.kernel, true, false, op.post});
  }

  void operator()(const Unpool& op) const {
    check_epilogue(op.post);
    check_window(op.window, op.kernel, in(1));
    require(out() == in(0) && in(1).back() == in(0).back(), "the image's shape and channels");
  }

  void operator()(const Resample& op) const {
    check_epilogue(op.post);
    require(in(0).size() > 2 && out().size() == in(0).size() && out()[0] == in(0)[0] &&
                out().back() == in(0).back(),
            "images that differ only in space");
  }

  void operator()(const Moments& /*op*/) const {
    check_arity(1, 2);
    require(in(0).size() == 3 && out().size() == 2 && out(1) == out() && out()[0] == in(0)[0] &&
                (out()[1] == in(0)[2] || (out()[1] > 0 && in(0)[2] % out()[1] == 0)),
            "[batch, positions, channels] to give two of [batch, groups]");
  }

  void operator()(const RandomMask& /*op*/) const {
    check_arity(3, 1);
    for (size_t i = 0; i < 3; ++i)
      require(in(i).empty() &&
                  graph_.input_of(node_, i).type == (i < 2 ? DataType::s64 : DataType::f32),
              "scalars of s64, s64 and f32");
  }

  void operator()(const Pad& op) const {
    check_arity(1, 1);
    const size_t rank = in(0).size();
    require(op.begin.size() == rank && op.end.size() == rank && out().size() == rank,
            "padding for each axis");
    for (size_t i = 0; i < rank; ++i)
      require(op.begin[i] >= 0 && op.end[i] >= 0 && op.end[i] <= out()[i] &&
                  out()[i] - in(0)[i] - op.end[i] == op.begin[i],
              "a result as long as the input and its padding");
  }

  void operator()(const Concat& op) const {
    require(node_.outputs.size() == 1 && op.axis >= 0 && op.axis < rank_of(out()),
            "an axis of its one result");
    int64_t total = 0;
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      require(same_but_for(op.axis, in(i), out()), "inputs that differ only on the axis");
      total = std::min(total + in(i)[op.axis], out()[op.axis] + 1);  // Cannot overflow.
    }
    require(total == out()[op.axis], "a result as long as the inputs together");
  }

  void operator()(const RoiPool& /*op*/) const {
    check_arity(2, 1);
    require(in(0).size() == 4 && out().size() == 4 && out().back() == in(0).back() &&
                in(1) == Dims{out()[0], 5},
            "an image of two axes, and five numbers for each image of the result");
  }

  void operator()(const Binarize& /*op*/) const {
    check_arity(2, 1);
    require(!out().empty() && out() == in(0) && graph_.output_of(node_).type == DataType::u1 &&
                in(1) == Dims{out().back()} && graph_.input_of(node_, 1).type == DataType::f32,
            "a bit for each element, and a threshold of f32 for each channel");
  }

  void operator()(const BinaryConvolution& op) const {
    (*this)(Convolution{op.window, 1, op.post});
    for (const size_t input : {0, 1})
      require(graph_.input_of(node_, input).type == DataType::u1, "an image and weights of u1");
  }

  void operator()(const Gather& op) const {
    require(node_.inputs.size() >= 2 && node_.outputs.size() == 1 && op.axis >= 0,
            "a source, indices, an axis and one result");
    Shapes shapes;
    for (const ValueId id : node_.inputs) {
      require(
          graph_.value(id).type == (shapes.empty() ? graph_.output_of(node_).type : DataType::s64),
          "a result of the source's type, and indices of s64");
      shapes.push_back(graph_.value(id).shape);
    }
    require(out() == gathered_shape(shapes, op.axis), "the shape of the picks");
  }

  void operator()(const Sequence& /*op*/) const {
    check_arity(0, 1);
    require(graph_.output_of(node_).type == DataType::s64, "a result of s64");
  }

  void operator()(const Literal& op) const {
    check_arity(0, 1);
    require(std::cmp_equal(op.values.size(), element_count(out())), "one value for each element");
  }

  void operator()(const Recurrent& op) const {
    const bool backward = node_.as<RecurrentGradient>() != nullptr;
    const Schema& schema = schema_of(backward ? OpKind::RecurrentBackward : OpKind::Recurrent);
    const size_t absent = op.cell == "lstm" ? 0 : 1;
    check_arity(schema.inputs.size() - (backward ? 2 * absent : absent),
                schema.outputs.size() - absent);
    Shapes shapes;
    for (const ValueId id : node_.inputs) shapes.push_back(graph_.value(id).shape);
    shapes = schema.infer({attr::mode(op.cell), attr::direction(op.direction)}, shapes);
    for (size_t i = 0; i < node_.outputs.size(); ++i)
      require(out(i) == shapes[i], "shape ", shapes[i]);
    if (graph_.input_of(node_, 0).type == DataType::u8)
      require(op.weight_scales.size() == 1 || std::ssize(op.weight_scales) == in(1).back(),
              "one scale for the weights, or one for each column");
  }

  void operator()(const Pack& /*op*/) const {
    check_arity(1, 1);
    require(out() == in(0), "the input's shape");
  }

  void operator()(const Permute& op) const {
    check_view();
    require(std::ranges::is_permutation(op.order, identity_order(rank_of(in(0)))) &&
                out() == permuted(in(0), op.order),
            "the input's axes in the given order");
  }

  void operator()(const Reshape& /*op*/) const {
    check_view();
    require(element_count(out()) == element_count(in(0)), "as many elements as the input");
  }

  void operator()(const Slice& op) const {
    check_view();
    require(op.axis >= 0 && op.axis < rank_of(out()) && same_but_for(op.axis, in(0), out()) &&
                op.start >= 0 && op.step >= 1 && op.start <= in(0)[op.axis] &&
                (out()[op.axis] == 0 ||
                 (op.start < in(0)[op.axis] &&
                  out()[op.axis] - 1 <= (in(0)[op.axis] - op.start - 1) / op.step)),
            "a part of the input");
  }

 private:
  const Dims& in(size_t index) const { return graph_.input_of(node_, index).shape; }
  const Dims& out(size_t index = 0) const { return graph_.output_of(node_, index).shape; }

  static bool same_but_for(int64_t axis, Dims a, const Dims& b) {
    if (a.size() == b.size()) a[axis] = b[axis];
    return a == b;
  }

  void check_arity(size_t inputs, size_t outputs) const {
    require(node_.inputs.size() == inputs && node_.outputs.size() == outputs, inputs,
            " inputs and ", outputs, " outputs");
  }

  static Dims product_shape(const Dims& a, const Dims& b) {
    require(a.size() >= 2 && b.size() >= 2 && a.back() == b.end()[-2],
            "[..., M, K] and [..., K, N]");
    const std::optional<Dims> batch = broadcast(slice(a, 0, -2), slice(b, 0, -2));
    require(batch.has_value(), "batch axes that broadcast");
    return joined(*batch, {a.end()[-2], b.back()});
  }

  void check_codes(size_t codes) const {
    const auto divides = [](int64_t groups, int64_t extent) {
      return groups == extent || (groups > 0 && extent % groups == 0);
    };
    for (const size_t parameter : {codes + 1, codes + 2})
      require(std::ranges::equal(with_rank(in(parameter), rank_of(in(codes))), in(codes), divides),
              "scales and zeros whose extents divide those of the codes");
    require(in(codes + 1) == in(codes + 2) || element_count(in(codes + 1)) == 1 ||
                element_count(in(codes + 2)) == 1,
            "scales and zeros of one shape, or scalars");
  }

  void check_view() const {
    check_arity(1, 1);
    require(graph_.output_of(node_).type == graph_.input_of(node_, 0).type, "the input's type");
  }

  void check_groups(int64_t groups, const Dims& weights, const Dims& result) const {
    require(groups > 0 && in(0).back() % groups == 0 &&
                in(0).back() / groups == weights.end()[-2] && weights.back() % groups == 0 &&
                result.back() == weights.back(),
            "channels that fit the weights and groups");
  }

  void check_window(const Sliding& window, const Dims& kernel, const Dims& result) const {
    require(!kernel.empty() && kernel.size() + 2 == in(0).size() && result.size() == in(0).size() &&
                result[0] == in(0)[0],
            "images [batch, space..., channels]");
    for (const Dims* list : {&kernel, &window.strides, &window.dilations})
      require(list->size() == kernel.size() && std::ranges::min(*list) > 0,
              "a positive kernel, stride and dilation for each axis");
    for (const Dims* list : {&window.pads_begin, &window.pads_end})
      require(list->size() == kernel.size() && std::ranges::min(*list) >= 0,
              "padding for each axis");
  }

  void check_epilogue(const Program& post) const {
    const size_t operands = operand_count(node_.op);
    require(node_.inputs.size() >= operands && node_.outputs.size() == 1, operands,
            " operands and one output");
    check_post(post, out());
  }

  void check_post(const Program& post, const Dims& shape) const {
    const size_t operands = operand_count(node_.op);
    check_program(post, operands, rank_of(shape));
    require(
        post.is_pointwise() &&
            (post.empty() || post.results == std::vector{static_cast<int>(post.steps.size()) - 1}),
        "an epilogue of pointwise steps, whose last is the result");
    for (size_t i = operands; i < node_.inputs.size(); ++i)
      require(broadcasts_to(in(i), shape), "the epilogue's inputs to broadcast to the result");
  }

  void check_program(const Program& program, size_t first_input, int64_t rank) const {
    using enum Operand::Kind;
    const auto within = [](int index, auto begin, auto end) {
      return std::cmp_greater_equal(index, begin) && std::cmp_less(index, end);
    };
    for (size_t i = 0; i < program.steps.size(); ++i) {
      for (const Operand operand : program.steps[i].operands()) {
        require(operand.kind != step || within(operand.index, 0, i),
                "steps to use only earlier ones");
        require(operand.kind != input || within(operand.index, first_input, node_.inputs.size()),
                "steps to use inputs that are theirs");
        require(operand.kind != coordinate || within(operand.index, -rank, 0),
                "coordinates of axes counted from the end");
      }
    }
    for (const int result : program.results)
      require(within(result, 0, program.steps.size()), "results to be steps");
  }

  const Graph& graph_;
  const Node& node_;
};

void verify_edges(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  require(!node.erased, "no use of an erased node");
  for (const ValueId input : node.inputs)
    require(graph.value(input).users.contains(id), "its inputs to list it as a user");
  for (const ValueId output : node.outputs)
    require(graph.value(output).producer == id, "its outputs to name it as producer");
}

void verify_layout(const Graph& graph, const Node& node) {
  if (node.as<Pack>() != nullptr) return;
  for (const ValueId id : node.outputs) {
    const Value& value = graph.value(id);
    require(value.strides && value.strides->size() == value.shape.size(), "a stride for each axis");
    const std::optional<Dims> viewed =
        is_view(node.op) ? strides_through(graph, node, *graph.input_of(node, 0).strides)
                         : std::nullopt;
    if (is_view(node.op))
      require(viewed && same_strides(value.shape, *viewed, *value.strides),
              "strides that follow from the input's");
    else
      require(!may_overlap(value.shape, *value.strides), "strides without overlap");
  }
}

void verify_output_layouts(const Graph& graph) {
  const Storages storages(graph);
  std::set<ValueId> claimed;
  for (const Port& port : graph.outputs()) {
    const Value& value = graph.value(port.value);
    const ValueId storage = storages.of(port.value);
    require(graph.value(storage).producer != no_node && storages.is_covered_by(port.value) &&
                claimed.insert(storage).second,
            "output ", port.id, " to have memory of its own");
    require(!port.strides || same_strides(value.shape, *port.strides, *value.strides), "output ",
            port.id, " to have the strides asked for");
  }
}

}  // namespace

void verify(const Graph& graph, Stage stage) {
  for (const NodeId id : graph.schedule()) {
    const Node& node = graph.node(id);
    with_context([&] { return print_node(graph, id); },
                 [&] {
                   verify_edges(graph, id);
                   require(stage < Stage::lowered || node.as<Spec>() == nullptr,
                           "no spec op after lowering");
                   std::visit(NodeVerifier(graph, node), node.op);
                   if (stage >= Stage::laid_out) verify_layout(graph, node);
                 });
  }
  if (stage >= Stage::laid_out) verify_output_layouts(graph);
}

}  // namespace tenon::ir
