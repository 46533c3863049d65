#pragma once

#include <span>
#include <string_view>

#include "tenon/graph.hpp"

// The readers of files, as a fuzzer calls them.
namespace tenon::fuzz {

struct Target {
  std::string_view name;
  void (*read)(std::string_view input);

  /// False if the input is refused as it should be. Throws on any other failure, such as when what
  /// was read does not survive being written and read again.
  bool accepts(std::string_view input) const;
};

std::span<const Target> targets();
const Target& target_named(std::string_view name);

/// The graph whose inputs the `safetensors` target reads: every type, in several layouts.
const Graph& graph_of_every_type();

}  // namespace tenon::fuzz
