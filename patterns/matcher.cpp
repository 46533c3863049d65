#include "patterns/matcher.hpp"

#include <algorithm>

namespace tenon::patterns {

using ir::NodeId;
using ir::ValueId;

std::optional<ValueId> Match::find(std::string_view name, int scope) const {
  for (const Binding& binding : bindings_)
    if (binding.scope == scope && binding.name == name) return binding.value;
  return std::nullopt;
}

// A backtracking search. What remains to be matched is a list of goals on the call stack, whose
// depth is bounded by the pattern and not by the graph.
class Matcher {
 public:
  Matcher(const ir::Graph& graph, NodeId root, const MatchOptions& options)
      : graph_(graph), options_(options), match_(graph, root) {
    swap_with_spare_lists();
  }

  std::optional<Match> run(const Pattern& pattern) && {
    if (!match_.root().outputs.empty() && solve({&pattern, match_.root().outputs[0]}))
      return std::move(match_);
    swap_with_spare_lists();
    return std::nullopt;
  }

 private:
  // Most attempts fail, which leaves their lists empty. The next one takes over the memory.
  void swap_with_spare_lists() {
    thread_local std::pair<decltype(match_.nodes_), decltype(match_.bindings_)> spare;
    auto& [nodes, bindings] = spare;
    match_.nodes_.swap(nodes);
    match_.bindings_.swap(bindings);
  }

  struct Goal {
    const Pattern* pattern;
    ValueId value;
    const Goal* next = nullptr;
    int scope = 0;
    bool shared = false;
    /// For `where` and `repeat`: the first child has matched, and the rest is due.
    bool resumed = false;
    int links = 0;
    int link_scope = 0;
    int chain = 0;  ///< Tells apart the attempts at one `repeat`, as other goals follow each.

    Goal child(size_t index, ValueId of, const Goal* then) const {
      return {&pattern->children[index], of, then, scope, shared};
    }
  };

  bool solve(const Goal& goal) {
    const size_t nodes = match_.nodes_.size();
    const size_t bindings = match_.bindings_.size();
    if (attempt(goal)) return true;
    match_.nodes_.resize(nodes);
    match_.bindings_.resize(bindings);
    return false;
  }

  bool proceed(const Goal* next) { return next != nullptr ? solve(*next) : interior_is_private(); }

  bool attempt(const Goal& goal) {
    switch (goal.pattern->kind) {
      case Pattern::Kind::any: return proceed(goal.next);
      case Pattern::Kind::capture: return attempt_capture(goal);
      case Pattern::Kind::op: return attempt_op(goal);
      case Pattern::Kind::where: return attempt_where(goal);
      case Pattern::Kind::repeat: return goal.resumed ? follow_link(goal) : attempt_repeat(goal);
      case Pattern::Kind::shared: {
        Goal inner = goal.child(0, goal.value, goal.next);
        inner.shared = true;
        return solve(inner);
      }
      case Pattern::Kind::one_of:
        for (size_t i = 0; i < goal.pattern->children.size(); ++i)
          if (solve(goal.child(i, goal.value, goal.next))) return true;
    }
    return false;
  }

  bool attempt_capture(const Goal& goal) {
    const std::optional<ValueId> bound = match_.find(goal.pattern->text, goal.scope);
    if (bound && *bound != goal.value) return false;
    if (!bound) match_.bindings_.push_back({goal.pattern->text, goal.scope, goal.value});
    return solve(goal.child(0, goal.value, goal.next));
  }

  bool attempt_op(const Goal& goal) {
    const Pattern& pattern = *goal.pattern;
    const NodeId id = graph_.value(goal.value).producer;
    if (id == ir::no_node) return false;
    const ir::Node& node = graph_.node(id);
    if (node.outputs[0] != goal.value || node.inputs.size() < pattern.children.size() ||
        !pattern.node_test(node))
      return false;
    if (id != match_.root_ && options_.may_absorb && !options_.may_absorb(id)) return false;
    if (!goal.shared && !contains(id)) match_.nodes_.push_back(id);

    const std::span<const ValueId> inputs = node.inputs;
    if (pattern.operands == Pattern::Operands::anywhere) {
      for (size_t i = 0; i < inputs.size(); ++i)
        if (solve_operands(goal, inputs.subspan(i, 1), goal.next)) return true;
      return false;
    }
    return solve_operands(goal, inputs.first(pattern.children.size()), goal.next) ||
           (pattern.operands == Pattern::Operands::either_order &&
            solve_operands(goal, std::array{inputs[1], inputs[0]}, goal.next));
  }

  // Chains one goal for each operand, from the last to the first, and solves them.
  bool solve_operands(const Goal& op, std::span<const ValueId> operands, const Goal* next) {
    if (operands.empty()) return proceed(next);
    Goal last = op.child(operands.size() - 1, operands.back(), next);
    last.shared = false;
    return solve_operands(op, operands.first(operands.size() - 1), &last);
  }

  bool attempt_where(const Goal& goal) {
    if (goal.resumed)
      return goal.pattern->value_test(match_, goal.value) ? proceed(goal.next)
                                                          : refuse(goal.value, goal.pattern->text);
    Goal test = goal;
    test.resumed = true;
    return solve(goal.child(0, goal.value, &test));
  }

  bool attempt_repeat(Goal goal) {
    if (goal.links == 0) goal.chain = ++scopes_;
    if (goal.links < goal.pattern->most) {
      Goal rest = goal;
      rest.resumed = true;
      rest.link_scope = ++scopes_;
      Goal link = goal.child(0, goal.value, &rest);
      link.scope = rest.link_scope;
      if (solve(link)) return true;
    }
    return solve(goal.child(1, goal.value, goal.next));
  }

  bool follow_link(Goal goal) {
    goal.value = match_.find(previous.name, goal.link_scope).value();
    goal.resumed = false;
    ++goal.links;
    // Links may reach a value in several ways. Trying it once keeps the search linear.
    const std::pair way(goal.chain, goal.value);
    if (std::ranges::contains(dead_ends_, way)) return false;
    // Where the chain goes on, this value is interior, and all its users are known by now.
    const bool ends_here = !is_private(goal.value);
    if (ends_here ? solve(goal.child(1, goal.value, goal.next)) : solve(goal)) return true;
    if (!ends_here) dead_ends_.push_back(way);
    return false;
  }

  bool contains(NodeId id) const {
    return std::ranges::find(match_.nodes_, id) != match_.nodes_.end();
  }

  bool is_private(ValueId id) const {
    const ir::Value& value = graph_.value(id);
    return !value.is_output() &&
           std::ranges::all_of(value.users, [&](NodeId user) { return contains(user); });
  }

  bool interior_is_private() {
    for (const NodeId id : match_.nodes_) {
      for (const ValueId output : graph_.node(id).outputs)
        if (id != match_.root_ && !is_private(output))
          return refuse(output,
                        graph_.value(output).is_output() ? "is an output" : "has another user");
    }
    return true;
  }

  bool refuse(ValueId value, std::string_view reason) const {
    if (options_.mismatch != nullptr && options_.mismatch->reason.empty())
      *options_.mismatch = {value, reason};
    return false;
  }

  const ir::Graph& graph_;
  const MatchOptions& options_;
  Match match_;
  int scopes_ = 0;
  std::vector<std::pair<int, ValueId>> dead_ends_;
};

std::optional<Match> match(const Pattern& pattern, const ir::Graph& graph, NodeId root,
                           const MatchOptions& options) {
  return Matcher(graph, root, options).run(pattern);
}

}  // namespace tenon::patterns
