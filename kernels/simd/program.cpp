#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/runner.hpp"

namespace tenon::kernels::simd {
namespace {

// A few tiles of this many floats fit the L1 cache beside the tensors that stream through it.
constexpr int64_t tile_floats = 2048;

Extent tile_for(const Nest& nest) {
  if (nest.folds == Along::column) {
    // Whole columns seldom fit L1, so these tiles aim at L2, with rows long enough to prefetch.
    const int64_t columns =
        std::clamp<int64_t>(16 * tile_floats / nest.rows() / widest * widest, widest, 1024);
    return {nest.rows(), std::min(columns, nest.columns())};
  }
  int64_t columns = nest.columns();
  if (!nest.folds) columns = std::min(columns, nest.transposes() ? 64 : tile_floats);
  return {std::clamp<int64_t>(tile_floats / round_up(columns, widest), 1, nest.rows()), columns};
}

class ProgramKernel final : public Kernel {
 public:
  ProgramKernel(const Problem& problem, const Nest& nest)
      : tile_(tile_for(nest)),
        runner_(problem.as<ir::Eltwise>().steps, nest, tile_, problem.target.isa),
        row_blocks_(ceil_div(nest.rows(), tile_.rows)),
        column_blocks_(ceil_div(nest.columns(), tile_.columns)),
        tiles_(element_count(slice(nest.extents, 0, -2)) * row_blocks_ * column_blocks_),
        parallel_(worth_threads(static_cast<double>(element_count(nest.extents)) *
                                static_cast<double>(runner_.instruction_count()))) {
    traits_.implementation = cat("simd:program:", problem.target.isa);
    reserve_scratch(runner_.workspace_bytes() *
                    (parallel_ ? std::min<int64_t>(problem.target.threads, tiles_) : 1));
    for (size_t i = 0; i < problem.inputs.size() && problem.outputs.size() == 1; ++i)
      traits_.overwritable.push_back(i);
  }

  void run(const Arguments& arguments) const override {
    const Nest& nest = runner_.nest();
    parallel_for(parallel_ ? arguments.threads : 1, tiles_, [&](int64_t tile, int thread) {
      const int64_t band = tile / column_blocks_;
      const int64_t row = band % row_blocks_ * tile_.rows;
      const int64_t column = tile % column_blocks_ * tile_.columns;
      runner_.run(arguments, (band / row_blocks_ * nest.rows()) + row, column,
                  {std::min(tile_.rows, nest.rows() - row),
                   std::min(tile_.columns, nest.columns() - column)},
                  arguments.scratchpad + (thread * runner_.workspace_bytes()));
    });
  }

 private:
  Extent tile_;
  Runner runner_;
  int64_t row_blocks_;
  int64_t column_blocks_;
  int64_t tiles_;
  bool parallel_;
};

}  // namespace

Offer program(const Problem& problem) {
  const auto& op = problem.as<ir::Eltwise>();
  Dims domain;
  for (const auto* side : {&problem.inputs, &problem.outputs})
    for (const Layout& tensor : *side) domain = broadcast(domain, tensor.shape).value();
  Nest nest(op.steps, domain, problem.inputs, problem.outputs);
  nest.follow_memory(op.axis);
  if (std::string why = Runner::refusal(nest); !why.empty()) return refuse(std::move(why));
  return offer<ProgramKernel>(problem, nest);
}

}  // namespace tenon::kernels::simd
