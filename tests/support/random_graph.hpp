#pragma once

#include "tenon/graph.hpp"

namespace tenon::test {

/// A small graph of any ops that Tenon runs, in awkward shapes and strides. It holds the idioms
/// that passes look for, and near misses of them.
Graph random_graph(unsigned seed);

}  // namespace tenon::test
