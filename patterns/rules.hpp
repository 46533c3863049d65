#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "backend/rewriter.hpp"
#include "patterns/matcher.hpp"
#include "tenon/options.hpp"

namespace tenon::patterns {

/// One value for each output of the match's root.
using Replacement = std::vector<ir::ValueId>;

struct Rule {
  std::string_view name;
  /// Of the rules that match at a node, the one with the highest benefit applies.
  int benefit;
  Pattern pattern;
  Replacement (*rewrite)(ir::Rewriter&, const Match&);
};

/// Applies the enabled rules until none matches anywhere.
void apply_rules(ir::Graph& graph, std::span<const Rule> rules, const Options& options);

}  // namespace tenon::patterns
