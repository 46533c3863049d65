// Where only a slice of a result is used, computes only that. A classifier that reads one token, or
// a decoder that reads the last, is then spared most of its final layer.

#include <algorithm>
#include <ranges>

#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::ValueId;
using patterns::is;

struct Part {
  int64_t axis;
  int64_t start;
  int64_t step;
  int64_t count;
  bool operator==(const Part&) const = default;
};

// The one part of a value that all its users take.
std::optional<Part> part_in_use(const ir::Graph& graph, const ir::Value& value) {
  std::optional<Part> part;
  for (const NodeId user : value.users) {
    const auto* slice = graph.node(user).as<ir::Slice>();
    if (slice == nullptr) return std::nullopt;
    const int64_t count = graph.output_of(graph.node(user)).shape[slice->axis];
    const Part own{slice->axis, slice->start, slice->step, count};
    if (count == 0 || part.value_or(own) != own) return std::nullopt;
    part = own;
  }
  return value.is_output() || value.constant ? std::nullopt : part;
}

// The same elements, as a part of the shape that they had before a reshape.
std::optional<Part> before_reshape(const Part& part, const Dims& from, const Dims& to) {
  const int64_t extent = to[part.axis];
  for (int64_t axis = 0; axis < rank_of(from); ++axis) {
    if (dense_strides(from)[axis] != dense_strides(to)[part.axis]) continue;
    if (from[axis] == extent) return Part{axis, part.start, part.step, part.count};
    // One position in each of several sequences, which lie end to end on the other side.
    if (part.count == 1 && from[axis] % extent == 0)
      return Part{axis, part.start, extent, from[axis] / extent};
    if (part.step == from[axis] && part.step * part.count == extent)
      return Part{axis, part.start, 1, 1};
  }
  return std::nullopt;
}

ValueId take(ir::Rewriter& out, ValueId id, const Part& part) {
  ir::TensorType type = out[id];
  type.shape[part.axis] = part.count;
  return out.add(ir::Slice{part.axis, part.start, part.step}, {id}, type);
}

// Whether each position on the axis, counted from the end, depends on that position alone.
bool works_along(const Node& node, int64_t axis) {
  const auto* eltwise = node.as<ir::Eltwise>();
  if (eltwise == nullptr && (!is<ir::Matmul>(node) || axis == -1)) return false;
  const ir::Program& program = eltwise != nullptr ? eltwise->steps : *ir::epilogue_of(node.op);
  return !program.reads(ir::Operand::coordinate(axis)) &&
         (eltwise == nullptr || eltwise->axis != axis);
}

std::optional<ValueId> narrowed(ir::Rewriter& out, const Node& node, const Part& part) {
  const ir::Value& whole = out[node.outputs[0]];
  ir::TensorType result = whole;
  result.shape[part.axis] = part.count;
  if (is<ir::Reshape>(node)) {
    const auto earlier = before_reshape(part, out[node.inputs[0]].shape, whole.shape);
    if (!earlier) return std::nullopt;
    return out.reshape(take(out, node.inputs[0], *earlier), result.shape);
  }
  const int64_t axis = part.axis - whole.rank();
  if (!works_along(node, axis)) return std::nullopt;
  std::vector<ValueId> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int64_t own = out[inputs[i]].rank() + axis;
    const bool is_depth = is<ir::Matmul>(node) && i == 1 && axis == -2;
    if (own >= 0 && out[inputs[i]].shape[own] > 1 && !is_depth)
      inputs[i] = take(out, inputs[i], {own, part.start, part.step, part.count});
  }
  return out.add(node.op, inputs, result);
}

}  // namespace

void narrow_work(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter out(compilation.graph);
  const std::vector<NodeId> schedule = graph.schedule();
  for (const NodeId id : schedule | std::views::reverse) {
    const Node& node = graph.node(id);
    if (node.erased || node.outputs.size() != 1) continue;
    const ir::Value& whole = graph.output_of(node);
    const std::optional<Part> part = part_in_use(graph, whole);
    const auto shares_bytes = [&](ValueId input) { return bits_of(graph.value(input).type) < 8; };
    if (!part || whole.elements() == 0 || std::ranges::any_of(node.inputs, shares_bytes)) continue;
    out.set_origins(node.origins);
    if (const std::optional<ValueId> result = narrowed(out, node, *part))
      for (const NodeId slice : std::multiset(whole.users)) out.replace_node(slice, {*result});
  }
}

}  // namespace tenon::passes
