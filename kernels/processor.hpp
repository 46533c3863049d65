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
/// How far apart the buffers of two threads must lie, or each core's prefetcher runs on into the
/// other's, and takes lines that are being written.
inline constexpr std::int64_t prefetch_reach_bytes = 32768;
/// Whether matrix products in a float type run at least as fast as they would in f32.
bool multiplies_fast(DataType type, Isa isa);

}  // namespace tenon::kernels
