#include <algorithm>

#include "backend/integers.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/norm_tiles.hpp"
#include "kernels/simd/runner.hpp"
#include "kernels/simd/tiling.hpp"

namespace tenon::kernels::simd {
namespace {

// A few tiles of this many floats fit the L1 cache beside the tensors that stream through it.
constexpr int64_t tile_floats = 2048;

Extent cached_tile(const Nest& nest) {
  if (nest.folds == Along::column) {
    // Whole columns seldom fit L1, so these tiles aim at L2, with rows long enough to prefetch.
    const int64_t columns =
        std::clamp<int64_t>(16 * tile_floats / nest.rows() / widest * widest, widest, 1024);
    return {nest.rows(), std::min(columns, nest.columns())};
  }
  return nest.folds ? Tiling::rows_of(nest, nest.columns(), tile_floats)
                    : Tiling::pointwise_tile(nest, tile_floats);
}

// An idiom that alone sweeps a tile needs no cache, so its rows are as long as the threads allow.
Extent widened(const TileCode& code, const Nest& nest, Extent tile, int threads) {
  const auto sweeps = [](const auto& each) { return each.all_rows && each.columns == 0; };
  if (!code.has_idioms || std::ranges::count_if(code.instructions, sweeps) != 1) return tile;
  while (tile.columns < std::min(nest.columns(), tile_floats) &&
         Tiling(nest, tile).tiles() >= int64_t{8} * threads)
    tile.columns = std::min(2 * tile.columns, nest.columns());
  return tile;
}

Extent tile_for(const Problem& problem, const Nest& nest) {
  Extent tile = cached_tile(nest);
  if (nest.transposes()) return tile;
  const TileCode code(problem.as<ir::Eltwise>().steps, nest, tile, problem.target.isa);
  if (nest.folds == Along::column) return widened(code, nest, tile, problem.target.threads);
  // A single call keeps nothing in the cache for another, so its tiles need only suit the threads.
  if (code.instructions.size() == 1) {
    const int64_t floats =
        std::clamp<int64_t>(
            element_count(nest.extents) / (8 * tile_floats * problem.target.threads), 1, 8) *
        tile_floats;
    tile = nest.folds ? Tiling::rows_of(nest, nest.columns(), floats)
                      : Tiling::pointwise_tile(nest, floats);
  }
  if (code.has_idioms && nest.columns() <= 2 * tile_floats)
    tile.rows = std::min(round_up(tile.rows, rows_together), nest.rows());
  return tile;
}

class ProgramKernel final : public Kernel {
 public:
  ProgramKernel(const Problem& problem, const Nest& nest)
      : tiling_(nest, tile_for(problem, nest)),
        runner_(problem.as<ir::Eltwise>().steps, nest, tiling_.tile(), problem.target.isa),
        threads_(tiling_.threads_for(runner_.instruction_count(), problem.target.threads)) {
    traits_.implementation = cat("simd:program:", problem.target.isa);
    reserve_scratch(runner_.workspace_bytes() * threads_);
    for (size_t i = 0; i < problem.inputs.size() && problem.outputs.size() == 1; ++i)
      traits_.overwritable.push_back(i);
  }

  void run(const Arguments& arguments) const override {
    tiling_.for_each(std::min(threads_, arguments.threads), [&](const Corner& corner, Extent extent,
                                                                int thread) {
      runner_.run(arguments, (corner.outer * runner_.nest().rows()) + corner.row, corner.column,
                  extent, arguments.scratchpad + (thread * runner_.workspace_bytes()));
    });
  }

 private:
  Tiling tiling_;
  Runner runner_;
  int threads_;
};

std::vector<DataType> types_of(const std::vector<Layout>& tensors) {
  std::vector<DataType> types(tensors.size());
  std::ranges::transform(tensors, types.begin(), &Layout::type);
  return types;
}

}  // namespace

Offer program(const Problem& problem) {
  const Nest nest = eltwise_nest(problem);
  if (std::string why = Runner::refusal(nest); !why.empty()) return refuse(std::move(why));
  if (ir::needs_exact_integers(problem.as<ir::Eltwise>().steps, types_of(problem.inputs),
                               types_of(problem.outputs)))
    return refuse("f32 cannot hold its integers exactly");
  return offer<ProgramKernel>(problem, nest);
}

}  // namespace tenon::kernels::simd
