#pragma once

#include <cstddef>
#include <vector>

namespace tenon {

/// For each vertex, the vertices that must come before it.
using Dependencies = std::vector<std::vector<std::size_t>>;

struct Ordering {
  /// Every vertex after its dependencies. A list that is already in such an order keeps it.
  std::vector<std::size_t> order;
  /// If there is no such order: vertices that each depend on the next, and the last on the first.
  std::vector<std::size_t> cycle;
};

/// Takes linear time, and does not recurse.
Ordering order_by(const Dependencies& dependencies);

}  // namespace tenon
