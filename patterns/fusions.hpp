#pragma once

#include <span>
#include <string_view>

#include "patterns/pattern.hpp"

namespace tenon::patterns {

/// A kind of partition under the `fusion` policy.
struct Fusion {
  std::string_view name;
  Pattern pattern;
};

/// In the order in which they are tried.
std::span<const Fusion> fusions();

}  // namespace tenon::patterns
