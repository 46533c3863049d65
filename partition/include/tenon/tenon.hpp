#pragma once

// All of Tenon's public API.
// IWYU pragma: begin_exports
#include "tenon/builder.hpp"
#include "tenon/caches.hpp"
#include "tenon/compiled_partition.hpp"
#include "tenon/graph.hpp"
#include "tenon/json.hpp"
#include "tenon/partition.hpp"
#include "tenon/ranges.hpp"
// IWYU pragma: end_exports
