#pragma once

#include <string>

#include "passes/passes.hpp"

namespace tenon {

/// The lowered graph, with as much of its layouts, kernels and memory plan as is settled.
std::string to_json(const passes::Compilation& compilation);

}  // namespace tenon
