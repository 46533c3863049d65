#include "patterns/rules.hpp"

#include <algorithm>
#include <ranges>

namespace tenon::patterns {

void apply_rules(ir::Graph& graph, std::span<const Rule> rules, const Options& options) {
  std::vector<const Rule*> ranked;
  for (const Rule& rule : rules)
    if (options.enabled(rule.name)) ranked.push_back(&rule);
  std::ranges::stable_sort(ranked, std::greater{}, &Rule::benefit);

  ir::Rewriter rewriter(graph);
  std::vector<ir::NodeId> worklist = graph.schedule();
  std::ranges::reverse(worklist);
  while (!worklist.empty()) {
    const ir::NodeId node = worklist.back();
    worklist.pop_back();
    if (graph.node(node).erased) continue;
    for (const Rule* rule : ranked) {
      const std::optional<Match> found = match(rule->pattern, graph, node);
      if (!found) continue;
      rewriter.inherit_origins(found->nodes());
      rewriter.replace_node(node, rule->rewrite(rewriter, *found));
      const std::vector<ir::NodeId> touched = rewriter.take_touched();
      worklist.append_range(touched | std::views::reverse);
      break;
    }
  }
  rewriter.sweep();
}

}  // namespace tenon::patterns
