#pragma once

#include "kernels/simd/tile_code.hpp"

namespace tenon::kernels::simd {

/// Replaces each run of instructions that cover whole tiles with one chain.
void form_chains(TileCode& code, const Nest& nest, Extent tile, Isa isa);

}  // namespace tenon::kernels::simd
