// Lets the producers of a concat's parts write into the whole. This pass gives a part the strides
// of the whole, `plan_memory` puts it there, and the concat kernel skips what is already in place.

#include "passes/concat_in_place.hpp"

#include <algorithm>
#include <ranges>

#include "backend/views.hpp"

namespace tenon::passes {
namespace {

using ir::Graph;
using ir::Node;
using ir::NodeId;
using ir::Value;
using ir::ValueId;
using Strides = std::map<ValueId, Dims>;

// Whether the caller sees a value, or a view does more than reorder its axes. A long chain
// of views counts too, which bounds the recursion here and below.
bool is_pinned(const Graph& graph, ValueId id, int depth = 0) {
  constexpr int most_views = 16;
  return depth > most_views || graph.value(id).is_output() ||
         std::ranges::any_of(graph.value(id).users, [&](NodeId user) {
           const Node& node = graph.node(user);
           return ir::is_view(node.op) && (node.as<ir::Permute>() == nullptr ||
                                           is_pinned(graph, node.outputs[0], depth + 1));
         });
}

// Parts of less than a byte for each element could share a byte with their neighbours.
bool can_move(const Graph& graph, ValueId storage) {
  const Value& value = graph.value(storage);
  return value.producer != ir::no_node && !value.constant && value.elements() > 0 &&
         bits_of(value.type) >= 8 && !is_pinned(graph, storage);
}

// Calls `visit(part, whole, elements in front of the part)`, with outer concats first.
void for_each_movable_part(const Graph& graph, const auto& visit) {
  // Asked once for each storage, as the answer takes a look at all its users.
  std::map<ValueId, bool> movable;
  std::optional<ir::Storages> storages;
  const auto is_movable = [&](ValueId part) {
    if (!storages) storages.emplace(graph);
    const auto [entry, is_new] = movable.try_emplace(storages->of(part));
    if (is_new) entry->second = can_move(graph, entry->first);
    return entry->second;
  };
  for (const NodeId id : graph.schedule() | std::views::reverse) {
    const Node& node = graph.node(id);
    const auto* concat = node.as<ir::Concat>();
    if (concat == nullptr) continue;
    const Value& whole = graph.output_of(node);
    int64_t start = 0;
    for (const ValueId part : node.inputs) {
      if (graph.value(part).type == whole.type && is_movable(part))
        visit(part, node.outputs[0], start * whole.strides->at(concat->axis));
      start += graph.value(part).shape[concat->axis];
    }
  }
}

bool lies_like(const Value& part, const Value& whole) {
  return same_strides(part.shape, *part.strides, *whole.strides);
}

// Shorter runs would leave vectors part empty, and have threads share cache lines.
bool keeps_long_runs(const Value& part, const Value& whole) {
  constexpr size_t shortest_run = 64;
  int64_t run = 1;
  for (const int64_t axis : memory_order(whole.shape, *whole.strides) | std::views::reverse) {
    if (part.shape[axis] == 1) continue;
    if (whole.strides->at(axis) != run || part.strides->at(axis) != run) break;
    run *= part.shape[axis];
  }
  return bytes_of(part.type, run) >= shortest_run;
}

void spread_to_views(const Graph& graph, ValueId id, const Dims& strides, Strides& all) {
  all[id] = strides;
  for (const NodeId user : graph.value(id).users)
    if (const auto* permute = graph.node(user).as<ir::Permute>())
      spread_to_views(graph, graph.node(user).outputs[0], permuted(strides, permute->order), all);
}

// The strides of all the values that share the memory of `id`, if it gets these.
Strides strides_with(const Graph& graph, ValueId id, const Dims& strides) {
  const Node& producer = *graph.producer_of(id);
  if (const auto* permute = producer.as<ir::Permute>())
    return strides_with(graph, producer.inputs[0], permuted(strides, inverse(permute->order)));
  Strides all;
  spread_to_views(graph, id, strides, all);
  return all;
}

bool keeps_kernel(const Compilation& compilation, NodeId id, const Strides& changed) {
  const Node& node = compilation.graph.node(id);
  if (ir::is_view(node.op) || node.as<ir::Concat>() != nullptr) return true;
  kernels::Problem problem(compilation.graph, node, compilation.target);
  const auto describe_kernel = [&] {
    const kernels::Choice choice = kernels::choose_kernel(problem, compilation.options);
    return std::pair(choice.kernel->traits().implementation,
                     choice.kernel->traits().packings.size());
  };
  const auto change = [&](const std::vector<ValueId>& ids, std::vector<kernels::Layout>& layouts) {
    for (size_t i = 0; i < ids.size(); ++i)
      if (changed.contains(ids[i])) layouts[i].strides = changed.at(ids[i]);
  };
  const auto before = describe_kernel();
  change(node.inputs, problem.inputs);
  change(node.outputs, problem.outputs);
  return describe_kernel() == before;
}

bool keeps_kernels(const Compilation& compilation, const Strides& changed) {
  const auto keeps = [&](NodeId id) { return keeps_kernel(compilation, id, changed); };
  return std::ranges::all_of(changed | std::views::keys, [&](ValueId id) {
    const Value& value = compilation.graph.value(id);
    return std::ranges::all_of(value.users, keeps) && keeps(value.producer);
  });
}

}  // namespace

void concat_in_place(Compilation& compilation) {
  const Graph& graph = compilation.graph;
  ir::Rewriter out(compilation.graph);
  std::set<ValueId> settled;
  for_each_movable_part(graph, [&](ValueId part, ValueId whole, int64_t /*first*/) {
    if (settled.contains(graph.storage_of(part))) return;
    if (!lies_like(out[part], out[whole])) {
      if (!keeps_long_runs(out[part], out[whole])) return;
      const Strides changed = strides_with(graph, part, *out[whole].strides);
      if (!keeps_kernels(compilation, changed)) return;
      for (const auto& [id, strides] : changed) out.set_strides(id, strides);
    }
    settled.insert(graph.storage_of(part));
  });
}

std::map<ValueId, PlaceInWhole> places_in_wholes(const Graph& graph) {
  std::map<ValueId, PlaceInWhole> places;
  for_each_movable_part(graph, [&](ValueId part, ValueId whole, int64_t first) {
    if (!lies_like(graph.value(part), graph.value(whole))) return;
    PlaceInWhole place = places.contains(whole) ? places.at(whole) : PlaceInWhole{whole};
    place.offset += bytes_of(graph.value(whole).type, first);
    places.try_emplace(graph.storage_of(part), place);
  });
  return places;
}

}  // namespace tenon::passes
