#include "tests/support/random/shrink.hpp"

#include <algorithm>
#include <set>

#include "interface/dims.hpp"

namespace tenon::test {
namespace {

using Ops = std::vector<Op>;
using Edit = std::function<void(Ops&)>;

void for_each_tensor(Ops& ops, const std::function<void(LogicalTensor&)>& visit) {
  for (Op& op : ops)
    for (auto* side : {&op.inputs, &op.outputs}) std::ranges::for_each(*side, visit);
}

// Its results become inputs of the graph.
void remove_op(Ops& ops, Id id) {
  const auto op = std::ranges::find(ops, id, &Op::id);
  if (op == ops.end()) return;
  const std::vector<LogicalTensor> results = op->outputs;
  std::erase_if(ops, [&](const Op& other) {
    return other.id == id ||
           (other.kind == OpKind::End &&
            std::ranges::contains(results, other.inputs[0].id, &LogicalTensor::id));
  });
  for (Op& other : ops) std::erase(other.after, id);
}

// Its users take its input.
void bypass_op(Ops& ops, Id id) {
  const auto op = std::ranges::find(ops, id, &Op::id);
  if (op == ops.end() || op->inputs.empty() || op->outputs.empty()) return;
  const LogicalTensor input = op->inputs[0];
  const Id result = op->outputs[0].id;
  remove_op(ops, id);
  for_each_tensor(ops, [&](LogicalTensor& tensor) {
    if (tensor.id == result) tensor = input;
  });
}

void make_row_major(Ops& ops, Id id) {
  for_each_tensor(ops, [&](LogicalTensor& tensor) {
    if (tensor.id == id) tensor.strides = dense_strides(*tensor.shape);
  });
}

// On every axis of that length, as most of them have to agree.
void shorten_axes(Ops& ops, int64_t from, int64_t to) {
  std::set<Id> results;
  for (Op& op : ops) {
    for (const LogicalTensor& output : op.outputs) results.insert(output.id);
    if (op.attributes.find(attr::shape.name) == nullptr) continue;
    Dims shape = op.attributes[attr::shape];
    std::ranges::replace(shape, from, to);
    op.attributes.set(attr::shape(shape));
  }
  for_each_tensor(ops, [&](LogicalTensor& tensor) {
    if (results.contains(tensor.id)) {
      tensor = {tensor.id, tensor.type};
    } else if (std::ranges::contains(*tensor.shape, from)) {
      const Dims order = tensor.strides ? memory_order(*tensor.shape, *tensor.strides)
                                        : identity_order(rank_of(*tensor.shape));
      std::ranges::replace(*tensor.shape, from, to);
      tensor.strides = strides_in_order(*tensor.shape, order);
    }
  });
}

std::vector<Edit> edits_for(const Graph& graph) {
  std::vector<Edit> edits;
  for (const auto edit : {remove_op, bypass_op})
    for (auto op = graph.ops().rbegin(); op != graph.ops().rend(); ++op)
      edits.emplace_back([edit, id = op->id](Ops& ops) { edit(ops, id); });
  std::set<int64_t> extents;
  for (const LogicalTensor& input : graph.inputs()) extents.insert_range(*input.shape);
  for (const int64_t from : extents)
    for (const int64_t to : {int64_t{1}, int64_t{2}, from / 2})
      if (0 < to && to < from) edits.emplace_back([=](Ops& ops) { shorten_axes(ops, from, to); });
  std::set<Id> tensors;
  Ops all = graph.ops();
  for_each_tensor(all, [&](const LogicalTensor& tensor) { tensors.insert(tensor.id); });
  for (const Id id : tensors) edits.emplace_back([id](Ops& ops) { make_row_major(ops, id); });
  return edits;
}

Graph edited(const Graph& graph, const Edit& edit) {
  Ops ops = graph.ops();
  edit(ops);
  Graph result;
  result.fpmath = graph.fpmath;
  for (Op& op : ops) result.add(std::move(op));
  return infer_shapes(result);
}

// Ops, then the lengths of the inputs' axes, then tensors that are not row-major.
Dims size_of(const Graph& graph) {
  Dims size{std::ssize(graph.ops()), 0, 0};
  for (const LogicalTensor& input : graph.inputs())
    size[1] += std::ranges::fold_left(*input.shape, int64_t{0}, std::plus());
  Ops ops = graph.ops();
  for_each_tensor(ops, [&](const LogicalTensor& tensor) {
    if (tensor.strides != dense_strides(*tensor.shape)) ++size[2];
  });
  return size;
}

}  // namespace

Graph shrink(Graph graph, const std::function<bool(const Graph&)>& fails) {
  for (bool shrunk = true; std::exchange(shrunk, false);) {
    for (const Edit& edit : edits_for(graph)) {
      try {
        Graph smaller = edited(graph, edit);
        if (smaller.ops().empty() || size_of(smaller) >= size_of(graph) || !fails(smaller))
          continue;
        graph = std::move(smaller);
        shrunk = true;
      } catch (const Error&) {
        continue;  // The edit does not fit this graph.
      }
    }
  }
  return graph;
}

}  // namespace tenon::test
