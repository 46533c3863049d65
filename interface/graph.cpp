#include "tenon/graph.hpp"

#include <unordered_set>

#include "interface/limits.hpp"
#include "interface/ordering.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

// Adds to `known` what another description of the same tensor says.
void merge(LogicalTensor& known, const LogicalTensor& other) {
  const bool agree = (known.type == other.type || known.type == DataType::undef ||
                      other.type == DataType::undef) &&
                     (!other.shape || admits(known, *other.shape)) &&
                     (!known.strides || !other.strides ||
                      same_strides(*known.shape, *known.strides, *other.strides));
  if (!agree)
    fail(Status::invalid_graph, "tensor ", known.id, " is ", to_string(other), " here, but ",
         to_string(known), " elsewhere");
  if (known.property != other.property)
    fail(Status::invalid_graph, "tensor ", known.id, " has another property here than elsewhere");

  if (known.type == DataType::undef) known.type = other.type;
  if (!known.shape) known.shape = other.shape;
  if (!known.strides) known.strides = other.strides;
  if (!other.shape) return;
  for (size_t i = 0; i < other.shape->size(); ++i)
    (*known.shape)[i] = std::max((*known.shape)[i], (*other.shape)[i]);
  check_description(known);  // Extents and strides from two places may overflow together.
}

}  // namespace

void check_op_count(size_t ops) {
  constexpr size_t max_ops = size_t{1} << 20U;
  if (ops > max_ops)
    fail(Status::invalid_graph, "the graph has more ops than the limit of ", max_ops);
}

void Graph::add(Op op) {
  check_op_count(ops_.size() + 1);
  op = validated(std::move(op));
  std::unordered_map<Id, Tensor> changed;
  const auto describe = [&](const LogicalTensor& description) -> Tensor& {
    const auto known = tensors_.find(description.id);
    Tensor& tensor = changed
                         .try_emplace(description.id,
                                      known == tensors_.end() ? Tensor{description} : known->second)
                         .first->second;
    merge(tensor.description, description);
    return tensor;
  };
  with_context([&] { return to_string(op); },
               [&] {
                 if (op_index_.contains(op.id))
                   fail(Status::invalid_graph, "its id is taken by ",
                        to_string(ops_[op_index_.at(op.id)]));
                 for (const LogicalTensor& input : op.inputs) {
                   Tensor& tensor = describe(input);
                   tensor.used = true;
                   tensor.ended |= op.kind == OpKind::End;
                 }
                 for (const LogicalTensor& output : op.outputs) {
                   Tensor& tensor = describe(output);
                   if (tensor.producer != no_op)
                     fail(Status::invalid_graph, "tensor ", output.id, " is already produced by ",
                          to_string(tensor.producer < ops_.size() ? ops_[tensor.producer] : op));
                   tensor.producer = ops_.size();
                 }
               });
  for (auto& [id, tensor] : changed) tensors_.insert_or_assign(id, std::move(tensor));
  op_index_.emplace(op.id, ops_.size());
  ops_.push_back(std::move(op));
}

std::vector<std::size_t> Graph::running_order() const {
  Dependencies dependencies(ops_.size());
  for (size_t i = 0; i < ops_.size(); ++i) {
    for (const LogicalTensor& input : ops_[i].inputs)
      if (const size_t producer = tensors_.at(input.id).producer; producer != no_op)
        dependencies[i].push_back(producer);
    for (const Id earlier : ops_[i].after) {
      if (!op_index_.contains(earlier))
        fail(Status::invalid_graph, to_string(ops_[i]), ": it is to run after op ", earlier,
             ", which is not in the graph");
      dependencies[i].push_back(op_index_.at(earlier));
    }
  }
  auto [order, cycle] = order_by(dependencies);
  if (cycle.empty()) return order;

  constexpr size_t most_named = 8;
  std::string chain;
  for (size_t i = 0; i < std::min(cycle.size(), most_named); ++i)
    chain += to_string(ops_[cycle[i]]) + " needs ";
  fail(Status::invalid_graph, "the graph has a cycle: ", chain,
       cycle.size() > most_named ? "... " : "", to_string(ops_[cycle[0]]));
}

const LogicalTensor& Graph::tensor(Id id) const {
  const auto found = tensors_.find(id);
  if (found == tensors_.end()) fail(Status::invalid_argument, "the graph has no tensor ", id);
  return found->second.description;
}

std::vector<LogicalTensor> Graph::inputs() const {
  std::vector<LogicalTensor> result;
  std::unordered_set<Id> listed;
  for (const Op& op : ops_) {
    for (const LogicalTensor& input : op.inputs) {
      const Tensor& tensor = tensors_.at(input.id);
      if (tensor.producer == no_op && listed.insert(input.id).second)
        result.push_back(tensor.description);
    }
  }
  return result;
}

std::vector<LogicalTensor> Graph::outputs() const {
  std::vector<LogicalTensor> result;
  for (const Op& op : ops_) {
    for (const LogicalTensor& output : op.outputs) {
      const Tensor& tensor = tensors_.at(output.id);
      if (!tensor.used || tensor.ended) result.push_back(tensor.description);
    }
  }
  return result;
}

bool Graph::operator==(const Graph& other) const {
  return ops_ == other.ops_ && fpmath == other.fpmath &&
         fpmath_applies_to_int == other.fpmath_applies_to_int;
}

Graph infer_shapes(const Graph& graph) {
  std::unordered_map<Id, LogicalTensor> tensors;
  for (const LogicalTensor& input : graph.inputs()) tensors.emplace(input.id, input);

  Graph result;
  result.fpmath = graph.fpmath;
  result.fpmath_applies_to_int = graph.fpmath_applies_to_int;
  for (const size_t index : graph.running_order()) {
    Op op = graph.ops()[index];
    Shapes shapes;
    for (LogicalTensor& input : op.inputs) {
      input = tensors.at(input.id);
      if (input.has_full_shape()) shapes.push_back(*input.shape);
    }
    const bool can_infer = schema_of(op.kind).infer != nullptr && shapes.size() == op.inputs.size();
    if (can_infer) shapes = infer_output_shapes(op, shapes);
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      LogicalTensor& output = op.outputs[i] = graph.tensor(op.outputs[i].id);
      if (can_infer) set_inferred_shape(op, output, shapes[i]);
      tensors.emplace(output.id, output);
    }
    result.add(std::move(op));
  }
  return result;
}

}  // namespace tenon
