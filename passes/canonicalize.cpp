// Folds chains of views, and moves views out from between an op and the pointwise work on its
// result. Formats and transposes then cost nothing, and fusion finds its ops side by side.

#include <algorithm>

#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using namespace patterns;
using ir::ValueId;

constexpr Capture x{"x"};
constexpr Capture inner{"inner"};

Replacement merge_permutes(ir::Rewriter& out, const Match& m) {
  return {out.permute(m[x], permuted(m.producer(inner).as<ir::Permute>()->order,
                                     m.root().as<ir::Permute>()->order))};
}

Replacement merge_reshapes(ir::Rewriter& out, const Match& m) {
  return {out.reshape(m[x], m.result().shape)};
}

Replacement use_input(ir::Rewriter& /*out*/, const Match& m) { return {m.root().inputs[0]}; }

bool changes_nothing(const Match& m, ValueId /*root*/) {
  const ir::Node& node = m.root();
  const auto* permute = node.as<ir::Permute>();
  if (node.inputs.size() != 1 ||
      static_cast<const ir::TensorType&>(m.graph().input_of(node, 0)) != m.result())
    return false;
  return permute != nullptr
             ? std::ranges::is_sorted(permute->order)
             : is<ir::Reshape, ir::Slice, ir::Concat>(node) || computes(node, ir::Fn::copy);
}

// The op behind a value's views, or null if they are many. Moving each op of a long chain past each
// of its views would take quadratic time.
const ir::Node* nearby_source(const ir::Graph& graph, ValueId value) {
  constexpr int most_views = 8;
  const ir::Node* source = graph.producer_of(value);
  for (int views = 0; source != nullptr && ir::is_view(source->op); ++views)
    source = views < most_views ? graph.producer_of(source->inputs[0]) : nullptr;
  return source;
}

// The input whose producer a pointwise op would rather stand next to. Moving views changes the
// answer only to a better one, so sinking comes to an end.
bool is_anchor(const Match& m, ValueId candidate) {
  const ir::Graph& graph = m.graph();
  const auto attraction = [&](ValueId input) {
    const ir::Node* source = nearby_source(graph, input);
    if (source == nullptr || graph.value(input).constant ||
        graph.value(input).shape != m.result().shape)
      return 0;
    return ir::epilogue_of(source->op) != nullptr ? 2 : 1;
  };
  return attraction(candidate) > 0 &&
         *std::ranges::max_element(m.root().inputs, {}, attraction) == candidate;
}

bool can_move(const ir::Node& node) {
  const auto* eltwise = node.as<ir::Eltwise>();
  return eltwise != nullptr && eltwise->axis == 0 && node.outputs.size() == 1 &&
         !eltwise->steps.reads(ir::Operand::Kind::coordinate);
}

// The root's program on `x`, with `undo` applied to its other inputs.
ValueId before_view(ir::Rewriter& out, const Match& m, const auto& undo) {
  std::vector<ValueId> inputs;
  for (const ValueId input : m.root().inputs) {
    if (input == m[inner])
      inputs.push_back(m[x]);
    else
      inputs.push_back(out[input].elements() == 1 ? out.reshape(input, {}) : undo(input));
  }
  ir::Formula f;
  return out.add(f, f.include(m.root().as<ir::Eltwise>()->steps, inputs)[0],
                 {m.result().type, m.value(x).shape});
}

Replacement sink_permute(ir::Rewriter& out, const Match& m) {
  const Dims& order = m.producer(inner).as<ir::Permute>()->order;
  const auto undo = [&](ValueId input) {
    const Dims full = with_rank(out[input].shape, rank_of(order));
    const Dims moved = permuted(full, inverse(order));
    if (out[input].elements() != std::ranges::max(full))
      return out.permute(out.reshape(input, full), inverse(order));
    // A vector needs no permute, and on the last axis is then plainly a bias.
    return out.reshape(input, moved.back() == out[input].elements() ? Dims{moved.back()} : moved);
  };
  return {out.permute(before_view(out, m, undo), order)};
}

bool is_on_kept_last_axis(const Match& m, const ir::Value& operand) {
  const Dims& before = m.value(x).shape;
  return operand.rank() > 0 && !before.empty() && operand.shape.back() == before.back() &&
         operand.elements() == before.back();
}

bool operands_reshape(const Match& m, ValueId /*root*/) {
  return std::ranges::all_of(m.root().inputs, [&](ValueId input) {
    const ir::Value& operand = m.graph().value(input);
    return operand.elements() == 1 || operand.shape == m.result().shape ||
           is_on_kept_last_axis(m, operand);
  });
}

Replacement sink_reshape(ir::Rewriter& out, const Match& m) {
  const auto undo = [&](ValueId input) {
    return out.reshape(input, is_on_kept_last_axis(m, out[input]) ? Dims{out[input].elements()}
                                                                  : m.value(x).shape);
  };
  return {out.reshape(before_view(out, m, undo), m.result().shape)};
}

template <class View>
Pattern view_of_view() {
  return op(is<View>, {inner(shared(op(is<View>, {x})))});
}

template <class View>
Pattern pointwise_on_view() {
  const Pattern view =
      inner(shared(op(is<View>, {x}))).where(is_anchor, "is not the input to follow");
  return op(can_move, {view}, Pattern::Operands::anywhere)
      .where([](const Match& m, ValueId) { return m.result().elements() > 1; },
             "is too small to matter");
}

}  // namespace

std::span<const Rule> canonical_rules() {
  static const std::vector<Rule> rules{
      {"drop_identity", 3, any().where(changes_nothing, "changes its input"), use_input},
      {"merge_permutes", 2, view_of_view<ir::Permute>(), merge_permutes},
      {"merge_reshapes", 2, view_of_view<ir::Reshape>(), merge_reshapes},
      {"sink_permute", 1, pointwise_on_view<ir::Permute>(), sink_permute},
      {"sink_reshape", 1,
       pointwise_on_view<ir::Reshape>().where(operands_reshape,
                                              "has an operand that fits only the new shape"),
       sink_reshape},
  };
  return rules;
}

void canonicalize(Compilation& compilation) {
  apply_rules(compilation.graph, canonical_rules(), compilation.options);
}

}  // namespace tenon::passes
