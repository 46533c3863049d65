#pragma once

#include <string>

#include "kernels/simd/tile_code.hpp"

namespace tenon::kernels::simd {

/// Runs a Program over tiles that fit the L1 cache: alone, or on another kernel's results.
class Runner {
 public:
  /// Why a nest cannot be run, or nothing.
  static std::string refusal(const Nest& nest);

  Runner(const ir::Program& program, Nest nest, Extent tile, Isa isa, int64_t head_stride = 0);

  /// For each thread.
  size_t workspace_bytes() const { return code_.workspace_floats * sizeof(float); }
  const Nest& nest() const { return nest_; }
  size_t instruction_count() const { return code_.steps; }

  /// Runs on a block of at most a tile's columns. `row` counts through all the outer loops.
  void run(const Arguments& arguments, int64_t row, int64_t column, Extent extent,
           std::byte* workspace, const float* head = nullptr) const;

 private:
  void run_tile(const Arguments& arguments, int64_t outer, int64_t row, int64_t column,
                Extent extent, float* workspace, const float* head) const;

  Nest nest_;
  Extent tile_;
  int64_t head_stride_;
  TileCode code_;
};

/// The loops for an op's epilogue, which sees the output as rows of its last axis.
Nest epilogue_nest(const Problem& problem);

}  // namespace tenon::kernels::simd
