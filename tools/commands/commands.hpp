#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/graph.hpp"

namespace tenon::passes {
struct Pass;
}

// The subcommands of `tenon`. Each returns its exit status, and throws on bad input.
namespace tenon::tools {

inline constexpr int exit_mismatch = 1;
inline constexpr int exit_bad_input = 2;

/// A built-in workload or a JSON file, with every shape inferred.
Graph load_graph(const std::string& source);
/// The same, but it may hold Wildcards and unknown shapes.
Graph load_any_graph(const std::string& source);
/// An element of the pipeline. The error for an unknown name lists them all.
const passes::Pass& pass_named(std::string_view name);

struct RunCommand {
  std::string graph;
  std::string inputs;
  std::string outputs;
  Policy policy = Policy::max;
  std::uint64_t seed = 1;
  bool check = false;
  bool partitions = false;

  int operator()() const;
};

struct ProfileCommand {
  std::string graph;
  std::string trace;
  Policy policy = Policy::max;
  double seconds = 1;

  int operator()() const;
};

struct BenchCommand {
  std::vector<std::string> graphs;
  std::string peer;
  Policy policy = Policy::max;
  double seconds = 1;
  bool json = false;

  int operator()() const;
};

struct OptCommand {
  std::string file;
  std::vector<std::string> passes;
  bool list = false;

  int operator()() const;
};

struct DrawCommand {
  std::string graph;
  std::string output;
  std::string after;
  Policy policy = Policy::max;

  int operator()() const;
};

struct ExplainCommand {
  std::string graph;
  Policy policy = Policy::max;

  int operator()() const;
};

struct OpsCommand {
  int operator()() const;
};

}  // namespace tenon::tools
