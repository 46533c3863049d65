#include "kernels/reference/evaluate.hpp"

#include "backend/block_stages.hpp"
#include "interface/text.hpp"
#include "kernels/reference/images.hpp"
#include "kernels/reference/loops.hpp"
#include "kernels/reference/pad.hpp"
#include "kernels/reference/recurrent.hpp"
#include "kernels/reference/spec_ops.hpp"
#include "kernels/reference/training.hpp"

namespace tenon::reference {
namespace {

using Results = std::vector<Array>;

Results only(Array array) {
  Results results;
  results.push_back(std::move(array));
  return results;
}

// Steps keep the smallest shape that holds them, and are freed after their last use.
Results run_program(const ir::Program& program, const Arrays& inputs, const Array& own_result,
                    const Dims& domain, int64_t axis) {
  using enum ir::Operand::Kind;
  std::vector<size_t> last_use(program.steps.size(), 0);
  for (size_t i = 0; i < program.steps.size(); ++i)
    for (const ir::Operand operand : program.steps[i].operands())
      if (operand.kind == step) last_use[operand.index] = i;
  for (const int result : program.results) last_use[result] = program.steps.size();

  Results steps;
  for (const ir::Step& current : program.steps) {
    std::array<Array, 3> made;
    Arrays operands;
    for (const ir::Operand operand : current.operands()) {
      Array& own = made.at(operands.size());
      if (operand.kind == literal) own = Array({}, operand.literal());
      if (operand.kind == coordinate) own = coordinates(domain, operand.index);
      if (operand.kind == input)
        operands.push_back(inputs[operand.index]);
      else if (operand.kind == step)
        operands.emplace_back(steps[operand.index]);
      else
        operands.emplace_back(operand == ir::Operand::head() ? own_result : own);
    }
    steps.push_back(ir::is_pointwise(current.fn)
                        ? compute(current.fn, operands)
                        : along(current.fn, expand(operands[0], domain), {rank_of(domain) + axis}));
    for (const ir::Operand operand : current.operands())
      if (operand.kind == step && last_use[operand.index] == steps.size() - 1)
        steps[operand.index] = {};
  }
  Results results;
  for (const int result : program.results) results.push_back(steps[result]);
  return results;
}

struct Evaluator {
  const Arrays& in;
  const std::vector<ir::TensorType>& out;

  const Dims& shape() const { return out[0].shape; }
  Dims space() const { return tenon::slice(shape(), 1, -1); }

  Array less(int64_t zero_point) const {
    return map(in[0], [&](double code) { return code - static_cast<double>(zero_point); });
  }

  Results finish(Array head, const ir::Program& post) const {
    return only(post.empty() ? std::move(head)
                             : expand(run_program(post, in, head, shape(), 0)[0], shape()));
  }

  Results operator()(const ir::Spec& op) const {
    const SpecReference reference = spec_reference(op.kind);
    if (reference == nullptr) fail(Status::unsupported, "only the framework can run ", op.kind);
    return reference({op.attributes, in, out});
  }

  Results operator()(const ir::Eltwise& op) const {
    Dims domain;
    for (const Array& input : in) domain = broadcast(domain, input.shape).value();
    for (const ir::TensorType& output : out) domain = broadcast(domain, output.shape).value();
    Results results = run_program(op.steps, in, {}, domain, op.axis);
    for (size_t i = 0; i < results.size(); ++i) results[i] = expand(results[i], out[i].shape);
    return results;
  }

  Results operator()(const ir::Matmul& op) const {
    return finish(matmul(less(op.zero_point), in[1]), op.post);
  }
  Results operator()(const ir::Attention& op) const {
    const auto side = [&](size_t codes) {
      return dequantize(in[codes], in[codes + 1], in[codes + 2]);
    };
    Array scores = matmul(in[0], side(ir::Attention::keys));
    if (!op.scores.empty())
      scores = expand(run_program(op.scores, in, scores, scores.shape, 0)[0], scores.shape);
    const ir::Fn softmax = op.zero_if_masked ? ir::Fn::softmax_or_zero : ir::Fn::softmax;
    return only(matmul(along(softmax, round_to(DataType::f32, scores), {scores.rank() - 1}),
                       side(ir::Attention::values)));
  }
  Results operator()(const ir::Dequantize& /*op*/) const {
    return only(dequantize(in[0], in[1], in[2]));
  }
  Results operator()(const ir::CompressedMatmul& op) const {
    return finish(matmul(in[0], dequantize(in[1], in[2], in[3])), op.post);
  }
  Results operator()(const ir::Convolution& op) const {
    return finish(convolve(less(op.zero_point), in[1], op.window, op.groups, space()), op.post);
  }
  Results operator()(const ir::Deconvolution& op) const {
    return finish(deconvolve(less(op.zero_point), in[1], op.window, op.groups, space()), op.post);
  }
  Results operator()(const ir::Recurrent& op) const { return recurrent(op, in, out[0].type); }
  Results operator()(const ir::RecurrentGradient& op) const { return recurrent_gradients(op, in); }
  Results operator()(const ir::DepthwiseBlock& op) const {
    std::vector<ir::TensorType> types;
    for (const Array& input : in) types.push_back({DataType::f32, input.shape});
    Results image = only(in[0]);
    for (const ir::BlockStage& stage : stages_of(op, types, out[0]))
      image = evaluate(stage.op, stage.inputs_from(in, image[0]), {stage.result});
    return image;
  }
  Results operator()(const ir::WeightsGradient& op) const {
    return only(weights_gradient(in[0], in[1], op.window, shape()));
  }
  Results operator()(const ir::Spread& op) const {
    return finish(spread(in[0], op, shape()), op.post);
  }
  Results operator()(const ir::Unpool& op) const {
    return finish(unpool(in[0], in[1], op), op.post);
  }
  Results operator()(const ir::Resample& op) const {
    return finish(resample(in[0], op, shape()), op.post);
  }
  Results operator()(const ir::Pool& op) const { return finish(pool(in[0], op, space()), op.post); }

  Results operator()(const ir::RoiPool& op) const {
    return only(roi_pool(in[0], in[1], op, shape()));
  }
  Results operator()(const ir::Binarize& /*op*/) const {
    return only(compute(ir::Fn::greater, in));
  }
  Results operator()(const ir::BinaryConvolution& op) const {
    return finish(binary_convolve(in[0], in[1], op, space()), op.post);
  }

  Results operator()(const ir::Moments& /*op*/) const {
    const Dims& image = in[0].get().shape;
    auto [mean, variance] = moments(reshape(in[0], {image[0], image[1], shape()[1],
                                                    image[2] / std::max<int64_t>(shape()[1], 1)}),
                                    {1, 3});
    return {reshape(std::move(mean), shape()), reshape(std::move(variance), shape())};
  }

  Results operator()(const ir::RandomMask& /*op*/) const {
    return only(random_mask(shape(), in[0], in[1], in[2]));
  }
  Results operator()(const ir::Concat& op) const { return only(concat(in, op.axis)); }
  Results operator()(const ir::Gather& op) const { return only(pick(in, op.axis, op.from_end)); }
  Results operator()(const ir::Sequence& op) const {
    return only(sequence(shape(), op.start, op.step));
  }
  Results operator()(const ir::Literal& op) const {
    return only({shape(), {op.values.begin(), op.values.end()}});
  }
  Results operator()(const ir::Pack& /*op*/) const { return only(in[0]); }
  Results operator()(const ir::Pad& op) const {
    return only(pad(in[0], op.begin, shape(), op.value));
  }
  Results operator()(const ir::Permute& op) const { return only(permute(in[0], op.order)); }
  Results operator()(const ir::Reshape& /*op*/) const { return only(reshape(in[0], shape())); }
  Results operator()(const ir::Slice& op) const {
    return only(slice(in[0], op.axis, op.start, shape()[op.axis], op.step));
  }
};

}  // namespace

Results evaluate(const ir::Operation& op, const Arrays& inputs,
                 const std::vector<ir::TensorType>& outputs) {
  Results results = std::visit(Evaluator{inputs, outputs}, op);
  results.resize(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    results[i] = round_to(outputs[i].type, std::move(results[i]));
  return results;
}

Results evaluate(const ir::Graph& graph, std::vector<Array> inputs, const Observer& observe) {
  std::vector<Array> values(graph.value_count());
  std::vector<size_t> uses(graph.value_count());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs()[i].value] = std::move(inputs[i]);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    Arrays operands;
    for (const ir::ValueId input : node.inputs) operands.emplace_back(values[input]);
    Results results = evaluate(node.op, operands, graph.output_types(node));
    if (observe) observe(node, results);
    for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = std::move(results[i]);
    for (const ir::ValueId input : node.inputs)
      if (++uses[input] == graph.value(input).users.size() && !graph.value(input).is_output())
        values[input] = {};
  }
  Results outputs;
  for (const ir::Port& port : graph.outputs()) outputs.push_back(values[port.value]);
  return outputs;
}

}  // namespace tenon::reference
