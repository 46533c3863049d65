#include "backend/import.hpp"

#include <unordered_map>

#include "backend/rewriter.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon::ir {
namespace {

struct Importer {
  explicit Importer(Graph& graph) : rewriter(graph) {}

  void add_input(const LogicalTensor& tensor, const Dims& shape, const Dims& strides) {
    define(tensor.id, rewriter.add_input(tensor.id, {tensor.type, shape}, strides,
                                         tensor.property == Property::constant));
  }

  void add_op(const Op& op, const Shapes& output_shapes) {
    std::vector<ValueId> inputs;
    std::vector<TensorType> types;
    inputs.reserve(op.inputs.size());
    for (const LogicalTensor& input : op.inputs) inputs.push_back(values.at(input.id));
    for (const LogicalTensor& output : op.outputs)
      types.push_back({output.type, output_shapes[types.size()]});
    rewriter.set_origins({op.id});
    const std::vector<ValueId>& outputs =
        rewriter.add_node(Spec{op.kind, op.attributes}, std::move(inputs), types);
    for (size_t i = 0; i < outputs.size(); ++i) define(op.outputs[i].id, outputs[i]);
  }

  void define(Id tensor, ValueId value) {
    values[tensor] = value;
    rewriter.set_name(value, cat("t", tensor));
  }

  Rewriter rewriter;
  std::unordered_map<Id, ValueId> values;
};

}  // namespace

Graph import_ops(std::span<const Op> ops, std::span<const LogicalTensor> inputs,
                 std::span<const LogicalTensor> outputs) {
  Graph graph;
  Importer importer(graph);
  for (const LogicalTensor& input : inputs) {
    check_description(input);
    if (!input.has_full_shape())
      fail(Status::invalid_argument, "input ", input.id, " needs a full shape, found ",
           to_string(input));
    importer.add_input(input, *input.shape, input.strides.value_or(dense_strides(*input.shape)));
  }
  std::unordered_map<Id, const Dims*> output_shapes;
  for (const LogicalTensor& output : outputs)
    if (output.has_full_shape()) output_shapes[output.id] = &*output.shape;
  Shapes shapes;
  for (const Op& op : ops) {
    shapes.resize(op.inputs.size());
    for (size_t i = 0; i < shapes.size(); ++i)
      shapes[i] = graph.value(importer.values.at(op.inputs[i].id)).shape;
    std::optional<Op> shaped;
    if (const auto given = output_shapes.find(op.outputs[0].id); given != output_shapes.end())
      shaped.emplace(op).outputs[0].shape = *given->second;
    importer.add_op(op, infer_output_shapes(shaped ? *shaped : op, shapes));
  }
  for (LogicalTensor output : outputs) {
    const ValueId id = importer.values.at(output.id);
    set_inferred_shape(ops[graph.value(id).producer], output, graph.value(id).shape);
    check_description(output);
    if (output.strides && may_overlap(*output.shape, *output.strides))
      fail(Status::invalid_argument, "the elements of output ", output.id, " overlap: it is ",
           to_string(output));
    importer.rewriter.add_output(output.id, id, output.strides);
  }
  return graph;
}

Graph import_structure(std::span<const Op> ops) {
  Graph graph;
  Importer importer(graph);
  for (const Op& op : ops) {
    for (const LogicalTensor& input : op.inputs)
      if (!importer.values.contains(input.id)) importer.add_input(input, {}, {});
    importer.add_op(op, Shapes(op.outputs.size()));
  }
  return graph;
}

}  // namespace tenon::ir
