#pragma once

#include "backend/graph.hpp"

namespace tenon::ir {

/// How far a graph has come. Each stage demands all that the one before it does.
enum class Stage : std::uint8_t {
  imported,  ///< Edges are consistent and acyclic, and every op fits its inputs and outputs.
  lowered,   ///< No spec op is left.
  laid_out,  ///< Every value has strides, and views and outputs have the right ones.
};

/// Throws an Error that quotes the first node at fault.
void verify(const Graph& graph, Stage stage);

}  // namespace tenon::ir
