#include "kernels/simd/matrix/one_row.hpp"

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/dispatch.hpp"
#include "kernels/simd/matrix/epilogue.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/one_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/matrix/affine-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t floats_ahead = 96;

// Takes one panel from each of `streams` runs, which start `apart` columns from each other.
template <int streams>
void multiply_panels(const float* row, const float* panels, int64_t depth, int64_t apart,
                     float* sums) {
  std::array<Vec, size_t{streams} * panel_vectors> totals;
  totals.fill(hn::Zero(floats));
  for (int64_t at = 0; at < depth; ++at, panels += panel_vectors * lanes) {
    const Vec factor = hn::Set(floats, row[at]);
    unrolled<streams * panel_vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      const float* from = panels + (i / panel_vectors * apart * depth);
      // Fetched as non-temporal, weights push less of the caller's code and data out of the caches.
      if constexpr (i % panel_vectors == 0) __builtin_prefetch(from + floats_ahead, 0, 0);
      totals[i] =
          hn::MulAdd(factor, hn::LoadU(floats, from + (i % panel_vectors * lanes)), totals[i]);
    });
  }
  unrolled<streams * panel_vectors>([&](auto i) TENON_VECTOR_LAMBDA {
    hn::StoreU(totals[i], floats, sums + (i / panel_vectors * apart) + (i % panel_vectors * lanes));
  });
}

// Takes as many of the columns as fill all the streams with whole panels, and says how many.
int64_t multiply_streams(const float* row, const float* panels, int64_t depth, int64_t columns,
                         float* sums) {
  constexpr int streams = 4;
  constexpr int64_t width = panel_vectors * lanes;
  const int64_t apart = columns / (streams * width) * width;
  for (int64_t column = 0; column < apart; column += width)
    multiply_panels<streams>(row, panels + (column * depth), depth, apart, sums + column);
  return streams * apart;
}

}  // namespace

auto find_multiply_streams() { return &multiply_streams; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

class OneRowKernel final : public Kernel {
 public:
  OneRowKernel(const Problem& problem, Product product)
      : product_(std::move(product)),
        multiply_streams_(TENON_BUILD_FOR(problem.target.isa, find_multiply_streams)()),
        threads_(worth_threads(static_cast<double>(product_.depth * product_.columns))
                     ? problem.target.threads
                     : 1),
        tile_columns_(even_tile_columns()),
        epilogue_(problem, tile_columns_) {
    traits_.implementation = cat("simd:", product_.name, ":", problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = product_.packings;
    for (const auto& more : {product_.right->packings(), epilogue_.packings()})
      traits_.packings.append_range(more);
    reserve_scratch(epilogue_.workspace_bytes());
    tile_ = reserve_scratch(tile_columns_ * sizeof(float));
    reserve_scratch(threads_ > 1 ? prefetch_reach_bytes : 0);
    thread_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(thread_bytes_ * (threads_ - 1));
  }

  void run(const Arguments& arguments) const override {
    parallel_for(std::min(threads_, arguments.threads), ceil_div(product_.columns, tile_columns_),
                 [&](int64_t tile, int thread) {
                   run_tile(arguments, tile * tile_columns_,
                            arguments.scratchpad + (thread * thread_bytes_));
                 });
  }

 private:
  int64_t even_tile_columns() const {
    const int64_t tiles = round_up(ceil_div(product_.columns, 2048), threads_);
    return round_up(ceil_div(product_.columns, tiles), product_.gemm.panel_width);
  }

  void run_tile(const Arguments& arguments, int64_t first, std::byte* workspace) const {
    const int64_t width = product_.gemm.panel_width;
    const int64_t columns = std::min(tile_columns_, product_.columns - first);
    auto* sums = reinterpret_cast<float*>(workspace + tile_);
    const auto panel_at = [&](int64_t column) {
      return product_.right
          ->fetch(arguments, 0, (first + column) / width, {0, product_.depth}, nullptr)
          .words;
    };
    int64_t done = multiply_streams_(arguments.input<float>(0),
                                     reinterpret_cast<const float*>(panel_at(0).data),
                                     product_.depth, columns, sums);
    for (; done < columns; done += width)
      product_.gemm.multiply({.left = {arguments.input<std::byte>(0), 0},
                              .right = panel_at(done),
                              .depth = product_.depth,
                              .extent = {1, std::min(width, columns - done)},
                              .result = {sums + done, 0}});
    epilogue_.apply(product_.gemm, arguments, 0, first, {1, columns}, sums, workspace);
  }

  Product product_;
  int64_t (*multiply_streams_)(const float*, const float*, int64_t, int64_t, float*);
  int threads_;
  int64_t tile_columns_;
  Epilogue epilogue_;
  size_t tile_;  // Within a thread's part of the scratchpad.
  size_t thread_bytes_;
};

}  // namespace

bool is_one_row(const Problem& problem) {
  const Layout& output = problem.outputs[0];
  return problem.target.isa == Isa::avx2 && problem.inputs[0].type == DataType::f32 &&
         problem.constant[1] && output.elements() == output.shape.back();
}

Offer one_row_kernel(const Problem& problem, Product product) {
  if (std::string why = Epilogue::refusal(problem); !why.empty()) return refuse(std::move(why));
  return offer<OneRowKernel>(problem, std::move(product));
}

}  // namespace tenon::kernels::simd
#endif
