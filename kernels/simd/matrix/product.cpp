#include "kernels/simd/matrix/product.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/raw_sums.hpp"
#include "kernels/simd/matrix/epilogue.hpp"
#include "kernels/simd/matrix/shared_run.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

// The largest size up to `most` that cuts `total` into blocks of nearly equal size.
int64_t even_block(int64_t total, int64_t most, int64_t unit) {
  return round_up(ceil_div(total, ceil_div(total, std::max(most / unit, int64_t{1}) * unit)), unit);
}

// Each thread takes a rectangle of each product. Within it, a block of rows stays in the L2 cache
// while panels stream past, each fetched from memory during the work on the one before.
struct Blocking {
  Blocking(const Product& product, int threads)
      : panels(ceil_div(product.columns, product.gemm.panel_width)) {
    const int64_t batches = element_count(product.batch);
    const double steps = static_cast<double>(batches * product.rows) *
                         static_cast<double>(product.depth * product.columns);
    parallel = worth_threads(steps / 8) ||
               worth_threads(static_cast<double>(product.depth * product.columns));
    if (parallel) share_out(product, batches, threads);

    const int64_t cache_words = l2_cache_bytes() / word_bytes;
    const int64_t own_rows = ceil_div(product.rows, row_parts);
    own_panels = ceil_div(panels, panel_parts);
    depth = even_block(
        product.depth,
        std::min<int64_t>(cache_words * 3 / 16 / product.gemm.panel_width, product.most_depth),
        product.depth_unit);
    // If the panels all stay in the cache, short blocks of rows write the result more nearly in
    // order.
    streams_panels = own_panels * product.gemm.panel_width * product.depth > cache_words / 3 ||
                     own_rows <= 16 * gemm_rows;
    const int64_t most_rows = streams_panels || product.right->copies()
                                  ? std::min<int64_t>(cache_words * 2 / 5 / depth, 512)
                                  : 8 * gemm_rows;
    rows = even_block(own_rows, most_rows, gemm_rows);
  }

  // Weighs the arithmetic of the busiest thread against the words that it has to fetch.
  void share_out(const Product& product, int64_t batches, int threads) {
    double least = std::numeric_limits<double>::infinity();
    for (int64_t across = 1; across <= std::min<int64_t>(threads, panels); ++across) {
      for (int64_t down = 1; down <= std::min(threads / across, product.rows); ++down) {
        const auto height = static_cast<double>(ceil_div(product.rows, down));
        const auto width = static_cast<double>(
            std::min(ceil_div(panels, across) * product.gemm.panel_width, product.columns));
        const double cost = static_cast<double>(ceil_div(batches * down * across, threads)) *
                            ((height * width) + (height * (product.left->copies() ? 12 : 6)) +
                             (width * (product.right->copies() ? 12 : 4)));
        if (cost >= least) continue;
        least = cost;
        row_parts = down;
        panel_parts = across;
      }
    }
  }

  int64_t panels;
  bool parallel;
  int64_t row_parts = 1;
  int64_t panel_parts = 1;
  int64_t own_panels;
  bool streams_panels;
  int64_t rows;
  int64_t depth;
};

// Short products and those that wait for memory would lose more in the caches than they gain.
bool is_worth_balancing(const Product& product) {
  constexpr double least_steps = 4e6;
  return product.gemm.lanes < widest && product.rows > 4 * gemm_rows &&
         static_cast<double>(product.rows) * static_cast<double>(product.depth * product.columns) >=
             least_steps;
}

class ProductKernel final : public Kernel {
 public:
  ProductKernel(const Problem& problem, Product product)
      : product_(std::move(product)),
        blocks_(product_, problem.target.threads),
        epilogue_(problem, product_.gemm.panel_width,
                  !product_.gemm.sums_integers && product_.columns % product_.gemm.lanes == 0),
        tasks_(element_count(product_.batch) * blocks_.row_parts * blocks_.panel_parts),
        // An odd number of lines, so that the rows fall into different sets of the cache.
        left_stride_((ceil_div(blocks_.depth * word_bytes, alignment) | 1U) * alignment),
        splits_depth_(blocks_.depth < product_.depth),
        tile_floats_(!epilogue_.is_direct() || (splits_depth_ && product_.gemm.sums_integers)
                         ? blocks_.rows * product_.gemm.panel_width
                         : 0),
        cold_result_(epilogue_.is_direct() &&
                     std::cmp_greater(problem.outputs[0].bytes(), l2_cache_bytes() / 4)),
        raw_sums_(gives_raw_sums(problem)),
        balances_(tasks_ > 1 && tasks_ <= problem.target.threads && is_worth_balancing(product_)) {
    traits_.implementation = cat("simd:", product_.name, ":", problem.target.isa);
    traits_.overwritable = epilogue_.overwritable();
    traits_.packings = product_.packings;
    for (const auto& more : {product_.right->packings(), epilogue_.packings()})
      traits_.packings.append_range(more);

    reserve_scratch(epilogue_.workspace_bytes());
    left_buffer_ = reserve_scratch(product_.left->copies() ? blocks_.rows * left_stride_ : 0);
    right_buffer_ = reserve_scratch(
        product_.right->copies() ? blocks_.depth * product_.gemm.panel_width * word_bytes : 0);
    tiles_ =
        reserve_scratch(tile_floats_ * (splits_depth_ ? blocks_.own_panels : 1) * sizeof(float));
    thread_bytes_ = traits_.scratchpad_bytes;
    if (blocks_.parallel) reserve_scratch(thread_bytes_ * (problem.target.threads - 1));
    runs_ = reserve_scratch(balances_ ? tasks_ * sizeof(SharedRun) : 0);
  }

  void run(const Arguments& arguments) const override {
    auto* runs = reinterpret_cast<SharedRun*>(arguments.scratchpad + runs_);
    for (int64_t task = 0; task < tasks_ && balances_; ++task) {
      const Rectangle whole = rectangle_of(task);
      std::construct_at(runs + task, ceil_div(whole.rows.size(), blocks_.rows),
                        whole.panels.size());
    }
    parallel_for(blocks_.parallel ? arguments.threads : 1, tasks_, [&](int64_t task, int thread) {
      Worker worker{arguments, arguments.scratchpad + (thread * thread_bytes_)};
      if (balances_) return run_and_help(worker, task, runs);
      const Rectangle whole = rectangle_of(task);
      for (int64_t block = 0; block * blocks_.rows < whole.rows.size(); ++block)
        run_block(worker, whole, block, whole.panels);
    });
  }

 private:
  struct Rectangle {
    int64_t batch;
    Range rows;
    Range panels;
  };

  struct Worker {
    const Arguments& arguments;
    std::byte* workspace;
    // The rows fetched last, and their batch, first row and first word.
    Words left = {};
    std::array<int64_t, 3> left_place = {-1, -1, -1};
  };

  Rectangle rectangle_of(int64_t task) const {
    const int64_t parts = blocks_.row_parts * blocks_.panel_parts;
    return {task / parts,
            share(product_.rows, task % parts / blocks_.panel_parts, blocks_.row_parts),
            share(blocks_.panels, task % blocks_.panel_parts, blocks_.panel_parts)};
  }

  // Cores do not run equally fast, so a thread that is done takes panels from its neighbours.
  void run_and_help(Worker& worker, int64_t own_task, SharedRun* runs) const {
    constexpr int64_t most_tasks = 4;
    for (int64_t i = 0; i < std::min(tasks_, most_tasks); ++i) {
      const int64_t task = (own_task + i) % tasks_;
      const Rectangle whole = rectangle_of(task);
      const auto take = [&] { return i == 0 ? runs[task].take_front() : runs[task].take_back(); };
      for (Range units = take(); units.size() > 0; units = take()) {
        const int64_t panel = whole.panels.begin + (units.begin % whole.panels.size());
        run_block(worker, whole, units.begin / whole.panels.size(), {panel, panel + units.size()});
      }
    }
  }

  // One row reads narrow panels straight through, which the hardware's own prefetcher does best.
  bool is_one_stream() const {
    return product_.rows == 1 && product_.gemm.lanes < widest && !product_.right->copies();
  }

  Range words_from(int64_t word) const {
    return {word, std::min(word + blocks_.depth, product_.depth)};
  }

  // Makes one block of the depth go on from the one before. Integers wait in the tile, and stay
  // exact. Floats add to the result, and only the last block bounds them.
  void chain(PanelProduct& job, bool first, bool last, float* tile) const {
    if (!product_.gemm.sums_integers) {
      if (!first)
        job.affine = {job.affine.scale, nullptr, job.result, job.affine.low, job.affine.high};
      if (!last) job.affine = {job.affine.scale, job.affine.bias, job.affine.addend};
      return;
    }
    if (!first) {
      job.start = reinterpret_cast<const int32_t*>(tile);
      job.start_stride = product_.gemm.panel_width;
    }
    if (!last || raw_sums_) {
      job.result = {tile, product_.gemm.panel_width};
      job.keeps_integers = true;
      job.cold_result = false;
    }
  }

  void store_raw_sums(const Arguments& arguments, int64_t row, int64_t column,
                      const PanelProduct& job) const {
    const int64_t width =
        product_.columns * (product_.side_by_side ? element_count(product_.batch) : 1);
    for (int64_t i = 0; i < job.extent.rows; ++i)
      std::memcpy(arguments.output<int32_t>() + ((row + i) * width) + column, job.result.row(i),
                  job.extent.columns * sizeof(int32_t));
  }

  void run_block(Worker& worker, const Rectangle& whole, int64_t block, Range panels) const {
    const Arguments& arguments = worker.arguments;
    std::byte* const workspace = worker.workspace;
    const int64_t batch = whole.batch;
    const int64_t first_row = whole.rows.begin + (block * blocks_.rows);
    const Range rows{first_row, std::min(first_row + blocks_.rows, whole.rows.end)};
    const bool prefetches = (block == 0 || blocks_.streams_panels) && !is_one_stream();
    const int64_t matrix = offset_of(batch, product_.batch, product_.right_strides);
    const int64_t row = rows.begin + (product_.side_by_side ? 0 : batch * product_.rows);
    for (Range words = words_from(0); words.size() > 0; words = words_from(words.end)) {
      if (const std::array place{batch, rows.begin, words.begin};
          std::exchange(worker.left_place, place) != place)
        worker.left = product_.left->fetch(arguments.input<std::byte>(0), batch, rows, words,
                                           workspace + left_buffer_, left_stride_);
      const bool last = words.end == product_.depth;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const int64_t own_column = panel * product_.gemm.panel_width;
        const int64_t column = own_column + (product_.side_by_side ? batch * product_.columns : 0);
        const auto [right, start] =
            product_.right->fetch(arguments, matrix, panel, words, workspace + right_buffer_);
        float* tile = reinterpret_cast<float*>(workspace + tiles_) +
                      (splits_depth_ ? (panel - panels.begin) * tile_floats_ : 0);
        PanelProduct job{.left = worker.left,
                         .right = right,
                         .depth = words.size(),
                         .extent = {rows.size(), std::min(product_.gemm.panel_width,
                                                          product_.columns - own_column)},
                         .result = epilogue_.destination(arguments, row, column, tile),
                         .affine = epilogue_.affine(arguments, row, column),
                         .start = start,
                         .cold_result = cold_result_,
                         .activation = last ? epilogue_.activation() : nullptr};
        chain(job, words.begin == 0, last, tile);
        if (prefetches && panel + 1 < panels.end)
          job.next = product_.right->upcoming(arguments, matrix, panel + 1, words);
        else if (prefetches && !last)
          job.next =
              product_.right->upcoming(arguments, matrix, panels.begin, words_from(words.end));
        else if (prefetches && balances_ &&
                 (panels.end < whole.panels.end || rows.end < whole.rows.end))
          job.next = product_.right->upcoming(
              arguments, matrix, panels.end < whole.panels.end ? panels.end : whole.panels.begin,
              words_from(0));
        product_.gemm.multiply(job);
        if (last && raw_sums_)
          store_raw_sums(arguments, row, column, job);
        else if (last)
          epilogue_.finish(arguments, row, column, job.extent, tile, workspace);
      }
    }
  }

  Product product_;
  Blocking blocks_;
  Epilogue epilogue_;
  int64_t tasks_;
  int64_t left_stride_;
  bool splits_depth_;
  int64_t tile_floats_;
  bool cold_result_;
  bool raw_sums_;
  bool balances_;
  // Offsets within a thread's part of the scratchpad.
  size_t left_buffer_;
  size_t right_buffer_;
  size_t tiles_;
  size_t thread_bytes_;
  size_t runs_;
};

}  // namespace

Product matmul_product(const Problem& problem, std::string name, const Gemm& gemm,
                       std::unique_ptr<RightPanels> right) {
  const Layout& weights = problem.inputs[1];
  const Layout& output = problem.outputs[0];
  const int64_t depth = weights.shape.end()[-2];
  const Dims right_batch = slice(weights.shape, 0, -2);
  Product product{.name = std::move(name),
                  .gemm = gemm,
                  .left = {},
                  .right = std::move(right),
                  .rows = output.shape.end()[-2],
                  .depth = words_in(problem.inputs[0].type, depth),
                  .columns = output.shape.back(),
                  .batch = slice(output.shape, 0, -2),
                  .right_strides = broadcast_strides(right_batch, dense_strides(right_batch),
                                                     output.rank() - 2)};

  Layout left = problem.inputs[0];
  if (depth > 1 && left.strides.back() != 1)
    product.packings = {copy_packing(problem, 0, left = Layout::dense(left.type, left.shape))};
  left = {left.type, joined(product.batch, {product.rows, depth}),
          broadcast_strides(left.shape, left.strides, output.rank())};
  // Batch axes that share the weights are just more rows.
  while (!product.batch.empty() && product.right_strides.back() == 0) {
    const Dims shape =
        joined(slice(product.batch, 0, -1), {product.batch.back() * product.rows, depth});
    const std::optional<Dims> strides = reshaped_strides(left.shape, left.strides, shape);
    if (!strides) break;
    left = {left.type, shape, *strides};
    product.rows *= product.batch.back();
    product.batch.pop_back();
    product.right_strides.pop_back();
  }
  product.left = matrix_rows(left);
  return product;
}

Offer product_kernel(const Problem& problem, Product product) {
  if (std::string why = Epilogue::refusal(problem); !why.empty()) return refuse(std::move(why));
  if (gives_raw_sums(problem) && !problem.outputs[0].is_dense())
    return refuse("its sums are not stored densely");
  return offer<ProductKernel>(problem, std::move(product));
}

}  // namespace tenon::kernels::simd
