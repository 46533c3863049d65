#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "passes/passes.hpp"

namespace tenon::test {

/// A pass, or several to run in turn: `fuse` or `{lower, fuse}`.
struct Passes {
  template <class... Pass>
  Passes(Pass... pass) : list{pass...} {}  // NOLINT(*-explicit-*): a pass is a list of one.

  std::vector<void (*)(passes::Compilation&)> list;
};

/// Runs passes on a graph in text form. Expects each to leave the graph valid, and the reference
/// to give the same results before and after. An input named `%variance` gets positive values.
passes::Compilation run_passes(const Passes& passes, std::string_view text,
                               const Options& options = {});

/// Expects `graph` to be the one in `text`, apart from the names of results. The text may leave
/// out the inputs.
void expect_graph(const ir::Graph& graph, std::string_view text);

/// `run_passes` on `before`, then `expect_graph` with `after`.
void expect_rewrite(const Passes& passes, std::string_view before, std::string_view after,
                    const Options& options = {});
void expect_unchanged(const Passes& passes, std::string_view text, const Options& options = {});

/// The node that makes the value of that name.
ir::NodeId producer_named(const ir::Graph& graph, std::string_view name);

}  // namespace tenon::test
