#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "patterns/pattern.hpp"

namespace tenon::patterns {

class Match {
 public:
  Match(const ir::Graph& graph, ir::NodeId root) : graph_(&graph), root_(root) {}

  const ir::Graph& graph() const { return *graph_; }
  ir::NodeId root_id() const { return root_; }
  const ir::Node& root() const { return graph_->node(root_); }
  /// The root's first output.
  const ir::Value& result() const { return graph_->output_of(root()); }
  /// The matched nodes, root first.
  const std::vector<ir::NodeId>& nodes() const { return nodes_; }

  bool has(Capture capture) const { return find(capture.name, 0).has_value(); }
  ir::ValueId operator[](Capture capture) const { return find(capture.name, 0).value(); }
  const ir::Value& value(Capture capture) const { return graph_->value((*this)[capture]); }
  const ir::Node& producer(Capture capture) const { return *graph_->producer_of((*this)[capture]); }

 private:
  friend class Matcher;
  struct Binding {
    std::string_view name;
    int scope;
    ir::ValueId value;
  };

  std::optional<ir::ValueId> find(std::string_view name, int scope) const;

  const ir::Graph* graph_;
  ir::NodeId root_;
  std::vector<ir::NodeId> nodes_;
  std::vector<Binding> bindings_;
};

/// Why ops of the right kinds did not match.
struct Mismatch {
  ir::ValueId value = -1;
  std::string_view reason;  ///< Empty if the kinds were wrong already.
};

struct MatchOptions {
  /// Whether a node may be part of a match, other than as its root. By default any may.
  std::function<bool(ir::NodeId)> may_absorb = {};
  /// Receives the first reason that the search met.
  Mismatch* mismatch = nullptr;
};

/// Matches upwards from `root`, trying alternatives in order.
std::optional<Match> match(const Pattern& pattern, const ir::Graph& graph, ir::NodeId root,
                           const MatchOptions& options = {});

}  // namespace tenon::patterns
