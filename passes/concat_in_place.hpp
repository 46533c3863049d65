#pragma once

#include <map>

#include "passes/passes.hpp"

namespace tenon::passes {

struct PlaceInWhole {
  ir::ValueId whole;  ///< The outermost, where concats are nested.
  size_t offset = 0;  ///< In bytes.
};

/// The values whose producers can write straight into the result of a concat.
std::map<ir::ValueId, PlaceInWhole> places_in_wholes(const ir::Graph& graph);

}  // namespace tenon::passes
