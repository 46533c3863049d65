#pragma once

#include "tenon/logical_tensor.hpp"
#include "tenon/options.hpp"

// What this CPU can do, within the cap that ONEDNN_MAX_CPU_ISA sets.
namespace tenon::kernels {

Isa best_isa();
/// Whether it has AMX, which only oneDNN's kernels use.
bool has_matrix_units();
/// Of one core.
std::int64_t l2_cache_bytes();
/// Whether matrix products in a float type run at least as fast as they would in f32.
bool multiplies_fast(DataType type, Isa isa);

}  // namespace tenon::kernels
