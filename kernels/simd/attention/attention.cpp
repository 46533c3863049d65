// Attention in tiles, with an online softmax: no more than a tile of scores ever exists.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/attention/scoring.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/compressed_weights.hpp"
#include "kernels/simd/matrix/product.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

// A tile of scores fits the L1 cache, and the keys and values that it meets fit L2.
constexpr int64_t tile_rows = 4 * gemm_rows;
constexpr int64_t most_tile_keys = 256;
// The queries that share one packing of the keys.
constexpr int64_t most_block_rows = 16 * tile_rows;

Dims scores_shape(const Problem& problem) {
  return joined(slice(problem.outputs[0].shape, 0, -1),
                {problem.inputs[ir::Attention::keys].shape.back()});
}

// The keys or the values, as the right side of a matmul that finds its inputs from `first` on.
struct Side {
  Side(const Problem& problem, size_t input, const Gemm& gemm) : first(input - 1) {
    const Problem matmul(
        ir::CompressedMatmul{},
        {problem.inputs.begin() + static_cast<int64_t>(first), problem.inputs.end()},
        problem.outputs, problem.target);
    const Layout& layout = problem.inputs[input];
    panels = bits_of(layout.type) <= 8 ? dequantized_panels(matmul, gemm)
                                       : streamed_panels(layout, gemm, problem.target);
    const Dims batch = slice(layout.shape, 0, -2);
    strides = broadcast_strides(batch, dense_strides(batch), problem.outputs[0].rank() - 2);
  }

  Words fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
              std::byte* buffer) const {
    return panels
        ->fetch({arguments.inputs.subspan(first), {}, nullptr, 1}, matrix, panel, words, buffer)
        .words;
  }
  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range words) const {
    return panels->source({arguments.inputs.subspan(first), {}, nullptr, 1}, matrix, panel, words);
  }

  size_t first;
  std::unique_ptr<RightPanels> panels;
  Dims strides;  // In matrices.
};

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Problem& problem, const Gemm& gemm)
      : gemm_(gemm),
        queries_(problem.inputs[0]),
        output_(problem.outputs[0]),
        row_shape_(slice(output_.shape, 0, -1)),
        keys_(problem, ir::Attention::keys, gemm),
        values_(problem, ir::Attention::values, gemm),
        key_count_(scores_shape(problem).back()),
        tile_keys_(std::min(most_tile_keys, round_up(key_count_, 4 * widest))),
        depth_(words_in(queries_.type, queries_.shape.back())),
        width_(round_up(output_.shape.back(), widest)),
        zero_if_masked_(problem.as<ir::Attention>().zero_if_masked),
        scoring_(problem, scores_shape(problem), {tile_rows, tile_keys_}),
        softmax_(softmax_function(problem.target.isa, queries_.type)),
        multiply_(pointwise_function(problem.target.isa, ir::Fn::mul)),
        store_(store_function(problem.target.isa, output_.type)) {
    traits_.implementation = cat("simd:attention:", problem.target.isa);
    if (queries_.shape.back() > 1 && queries_.strides.back() != 1)
      traits_.packings = {
          copy_packing(problem, 0, queries_ = Layout::dense(queries_.type, queries_.shape))};
    queries_.strides = broadcast_strides(queries_.shape, queries_.strides, output_.rank());
    divide_work(problem.target.threads);

    reserve_scratch(scoring_.workspace_bytes());
    at_.queries = reserve_scratch(block_rows_ * depth_ * word_bytes);
    at_.keys = reserve_scratch(tile_keys_ * depth_ * word_bytes);
    at_.values = reserve_scratch(value_panels() * value_panel_bytes());
    at_.panels =
        reserve_scratch(((tile_keys_ / gemm_.panel_width) + value_panels()) * sizeof(Words));
    at_.scores = reserve_scratch(tile_rows * tile_keys_ * sizeof(float));
    at_.rows = reserve_scratch(block_rows_ * sizeof(ScoreRow));
    reserve_scratch(threads_ > 1 ? prefetch_reach_bytes : 0);
    thread_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(thread_bytes_ * (threads_ - 1));
    result_bytes_ = aligned(block_rows_ * ((width_ * sizeof(float)) + sizeof(RunningSoftmax))) +
                    (splits_ == 1 && threads_ > 1 ? prefetch_reach_bytes : 0);
    results_ = reserve_scratch(result_bytes_ * (splits_ > 1 ? blocks() * splits_ : threads_));
  }

  void run(const Arguments& arguments) const override {
    const Scoring::Plan plan = scoring_.plan(arguments);
    const int threads = std::min(threads_, arguments.threads);
    // Under a causal mask, tasks differ in length. So they are handed out one by one, longest
    // first.
    std::atomic<int64_t> left = blocks() * splits_;
    parallel_for(arguments.threads, threads, [&](int64_t worker, int /*thread*/) {
      for (int64_t task = --left; task >= 0; task = --left) {
        const Result result = result_at(arguments, splits_ > 1 ? task : worker);
        const Range rows = rows_of(task / splits_);
        attend({arguments, plan, arguments.scratchpad + (worker * thread_bytes_), rows, result,
                offset_of(rows.begin / rows_, batch_, keys_.strides),
                offset_of(rows.begin / rows_, batch_, values_.strides)},
               task % splits_);
        if (splits_ == 1) write(arguments, rows, result);
      }
    });
    for (int64_t block = 0; block < blocks() && splits_ > 1; ++block)
      write(arguments, rows_of(block), merge_splits(arguments, block));
  }

 private:
  struct Result {
    Tile sums;
    RunningSoftmax* states;
  };

  struct Task {
    const Arguments& arguments;
    const Scoring::Plan& plan;
    std::byte* workspace;
    Range rows;
    Result result;
    int64_t key_matrix;
    int64_t value_matrix;

    template <class T>
    T* at(size_t offset) const {
      return reinterpret_cast<T*>(workspace + offset);
    }
  };

  // Heads that share their keys and values count as more rows of one, so those are read once.
  void divide_work(int threads) {
    batch_ = slice(row_shape_, 0, -1);
    while (!batch_.empty() && keys_.strides[batch_.size() - 1] == 0 &&
           values_.strides[batch_.size() - 1] == 0)
      batch_.pop_back();
    const int64_t matrices = element_count(batch_);
    rows_ = element_count(row_shape_) / matrices;
    const double work = static_cast<double>(matrices * (rows_ + 8)) *
                        static_cast<double>(key_count_ * (depth_ + width_));
    threads_ = worth_threads(work / 8) ? threads : 1;
    const int64_t wanted_tasks = threads_ > 1 ? 3 * threads_ : 1;
    const int64_t row_blocks =
        std::max(ceil_div(rows_, most_block_rows),
                 std::min(ceil_div(wanted_tasks, matrices), ceil_div(rows_, 2 * tile_rows)));
    block_rows_ = std::min(rows_, round_up(ceil_div(rows_, row_blocks), gemm_rows));
    // With too few blocks of queries to go round, the keys are shared out as well.
    splits_ = blocks() % threads_ == 0 ? 1
                                       : std::min(round_up(ceil_div(wanted_tasks, blocks()),
                                                           blocks() < wanted_tasks ? threads_ : 1),
                                                  ceil_div(key_count_, tile_keys_));
  }

  int64_t blocks() const { return element_count(batch_) * ceil_div(rows_, block_rows_); }
  int64_t value_panels() const { return ceil_div(output_.shape.back(), gemm_.panel_width); }
  int64_t value_panel_bytes() const {
    return words_in(queries_.type, tile_keys_) * gemm_.panel_width * word_bytes;
  }

  Range rows_of(int64_t block) const {
    const int64_t per_matrix = ceil_div(rows_, block_rows_);
    const int64_t begin = (block / per_matrix * rows_) + (block % per_matrix * block_rows_);
    return {begin, std::min(begin + block_rows_, ((block / per_matrix) + 1) * rows_)};
  }

  Result result_at(const Arguments& arguments, int64_t index) const {
    auto* sums =
        reinterpret_cast<float*>(arguments.scratchpad + results_ + (index * result_bytes_));
    return {{sums, width_}, reinterpret_cast<RunningSoftmax*>(sums + (block_rows_ * width_))};
  }

  void attend(const Task& task, int64_t split) const {
    const int64_t element_bytes = bits_of(queries_.type) / 8;
    for_each_row(task.rows, row_shape_, queries_.strides, [&](int64_t i, int64_t offset) {
      auto* query = task.at<uint32_t>(at_.queries) + (i * depth_);
      query[depth_ - 1] = 0;
      std::memcpy(query, task.arguments.input<std::byte>(0) + (offset * element_bytes),
                  queries_.shape.back() * element_bytes);
    });
    const std::span views(task.at<ScoreRow>(at_.rows), task.rows.size());
    scoring_.view(task.arguments, task.plan, task.rows, views.data());
    const int64_t visible = std::ranges::max(views, {}, &ScoreRow::visible).visible;
    std::fill_n(task.result.states, task.rows.size(),
                RunningSoftmax{std::numeric_limits<float>::lowest(), 0});
    std::fill_n(task.result.sums.data, task.rows.size() * width_, 0);

    const int64_t tiles = ceil_div(visible, tile_keys_);
    for (int64_t tile = tiles * split / splits_; tile < tiles * (split + 1) / splits_; ++tile) {
      const Range keys{tile * tile_keys_, std::min((tile + 1) * tile_keys_, visible)};

      for (int64_t row = 0; row < task.rows.size(); row += tile_rows) {
        const Range rows{row, std::min(row + tile_rows, task.rows.size())};
        if (keys.end == visible) prefetch_output(task, rows);
        attend_tile(task, rows, keys);
      }
    }
  }

  void prefetch_output(const Task& task, Range rows) const {
    const int64_t element_bytes = bits_of(output_.type) / 8;
    for_each_row({task.rows.begin + rows.begin, task.rows.begin + rows.end}, row_shape_,
                 output_.strides, [&](int64_t /*i*/, int64_t offset) {
                   const std::byte* start =
                       task.arguments.output<std::byte>() + (offset * element_bytes);
                   for (int64_t byte = 0; byte < width_ * element_bytes; byte += alignment)
                     __builtin_prefetch(start + byte, 1, 2);
                 });
  }

  void attend_tile(const Task& task, Range rows, Range keys) const {
    std::array<ScoreRow, tile_rows> views;
    int64_t columns = 0;
    for (int64_t i = 0; i < rows.size(); ++i) {
      const ScoreRow& whole = task.at<ScoreRow>(at_.rows)[rows.begin + i];
      views[i] = {whole.mask != nullptr ? whole.mask + keys.begin : nullptr,
                  std::clamp<int64_t>(whole.visible - keys.begin, 0, keys.size())};
      columns = std::max(columns, views[i].visible);
    }
    const Tile scores{task.at<float>(at_.scores), tile_keys_};
    multiply_keys(task, rows, keys, columns, scores);
    if (columns > 0 && task.plan.runner != nullptr)
      task.plan.runner->run(task.arguments, task.rows.begin + rows.begin, keys.begin,
                            {rows.size(), columns}, task.workspace, scores.data);
    const Tile sums{task.result.sums.row(rows.begin), width_};
    if (columns > 0)
      softmax_({scores, columns, task.plan.scale, std::span(views).first(rows.size()),
                task.result.states + rows.begin, sums});
    multiply_values(task, rows, keys, columns, sums);
  }

  // The first rows of a block fetch the panels, for the later rows too. Meanwhile the work on the
  // keys prefetches the values, and the work on the values prefetches the next keys.

  void multiply_keys(const Task& task, Range rows, Range keys, int64_t columns,
                     const Tile& scores) const {
    const int64_t width = gemm_.panel_width;
    const Words queries{task.workspace + at_.queries + (rows.begin * depth_ * word_bytes),
                        depth_ * word_bytes};
    const auto values = values_.source(task.arguments, task.value_matrix, 0, words_of(keys));
    const int64_t count = ceil_div(keys.size(), width);
    auto* panels = task.at<Words>(at_.panels);
    for (int64_t i = 0; i < count; ++i) {
      if (rows.begin == 0)
        panels[i] =
            keys_.fetch(task.arguments, task.key_matrix, (keys.begin / width) + i, {0, depth_},
                        task.workspace + at_.keys + (i * width * depth_ * word_bytes));
      if (i * width >= columns) continue;
      gemm_.multiply({.left = queries,
                      .right = panels[i],
                      .depth = depth_,
                      .extent = {rows.size(), std::min(width, columns - (i * width))},
                      .result = {scores.data + (i * width), tile_keys_},
                      .next = part_of(values, i, rows.begin == 0 ? count : 0)});
    }
  }

  void multiply_values(const Task& task, Range rows, Range keys, int64_t columns,
                       const Tile& sums) const {
    const int64_t width = gemm_.panel_width;
    const Words weights{task.workspace + at_.scores, tile_keys_ * word_bytes};
    std::span<const std::byte> next_keys;
    if (keys.begin + (2 * tile_keys_) <= key_count_) {
      next_keys = keys_.source(task.arguments, task.key_matrix, (keys.begin + tile_keys_) / width,
                               {0, depth_});
      next_keys = {next_keys.data(), next_keys.size() * (tile_keys_ / width)};
    }
    auto* panels = task.at<Words>(at_.panels) + (tile_keys_ / width);
    for (int64_t i = 0; i < value_panels(); ++i) {
      if (rows.begin == 0)
        panels[i] = values_.fetch(task.arguments, task.value_matrix, i, words_of(keys),
                                  task.workspace + at_.values + (i * value_panel_bytes()));
      if (columns == 0) continue;
      const Tile part{sums.data + (i * width), width_};
      gemm_.multiply(
          {.left = weights,
           .right = panels[i],
           .depth = words_in(queries_.type, columns),
           .extent = {rows.size(), std::min(width, output_.shape.back() - (i * width))},
           .result = part,
           .affine = {.addend = part},
           .next = part_of(next_keys, i, rows.end == task.rows.size() ? value_panels() : 0)});
    }
  }

  Range words_of(Range keys) const {
    return {words_in(queries_.type, keys.begin), words_in(queries_.type, keys.end)};
  }

  static std::span<const std::byte> part_of(std::span<const std::byte> memory, int64_t index,
                                            int64_t parts) {
    return parts == 0 ? memory.first(0)
                      : memory.subspan(memory.size() / parts * index, memory.size() / parts);
  }

  Result merge_splits(const Arguments& arguments, int64_t block) const {
    const Result total = result_at(arguments, block * splits_);
    for (int64_t split = 1; split < splits_; ++split) {
      const Result part = result_at(arguments, (block * splits_) + split);
      for (int64_t row = 0; row < rows_of(block).size(); ++row) {
        const float top = std::max(total.states[row].top, part.states[row].top);
        const float old_share = std::exp(total.states[row].top - top);
        const float new_share = std::exp(part.states[row].top - top);
        total.states[row] = {
            top, (total.states[row].sum * old_share) + (part.states[row].sum * new_share)};
        float* sums = total.sums.row(row);
        const float* more = part.sums.row(row);
#pragma omp simd
        for (int64_t i = 0; i < width_; ++i)
          sums[i] = (sums[i] * old_share) + (more[i] * new_share);
      }
    }
    return total;
  }

  // A row of all -inf has sums of 0, and so comes out as NaN unless it is meant to be 0.
  void write(const Arguments& arguments, Range rows, const Result& result) const {
    alignas(alignment) std::array<float, tile_rows * widest> copies;
    const Tile factors{copies.data(), widest, 0};
    for (int64_t row = 0; row < rows.size(); row += tile_rows) {
      const int64_t count = std::min(tile_rows, rows.size() - row);
      for (int64_t i = 0; i < count; ++i) {
        const float sum = result.states[row + i].sum;
        std::fill_n(factors.row(i), widest, sum == 0 && zero_if_masked_ ? 0 : 1 / sum);
      }
      const Tile sums{result.sums.row(row), width_};
      multiply_(std::array{sums, sums, factors}.data(), {count, width_});
    }
    for_each_row(rows, row_shape_, output_.strides, [&](int64_t row, int64_t offset) {
      store_({result.sums.row(row), 0}, {arguments.outputs[0], offset, 0, output_.strides.back()},
             {1, output_.shape.back()});
    });
  }

  Gemm gemm_;
  Layout queries_;
  Layout output_;
  Dims row_shape_;
  Side keys_;
  Side values_;
  int64_t key_count_;
  int64_t tile_keys_;
  int64_t depth_;  // Of a query, in words.
  int64_t width_;  // Of a value, rounded up to whole vectors.
  bool zero_if_masked_;
  Scoring scoring_;
  SoftmaxFunction softmax_;
  TileFunction multiply_;
  TileTransfer store_;

  Dims batch_;
  int64_t rows_ = 0;  // For each matrix of keys.
  int64_t block_rows_ = 0;
  int64_t splits_ = 1;
  int threads_ = 1;

  // Offsets within a thread's part of the scratchpad.
  struct {
    size_t queries, keys, values, panels, scores, rows;
  } at_{};
  size_t thread_bytes_;
  size_t results_;
  size_t result_bytes_;
};

}  // namespace

Offer attention(const Problem& problem) {
  const DataType type = problem.inputs[0].type;
  const Gemm gemm = type == u8 ? Gemm() : gemm_for(problem.target.isa, type);
  for (const size_t input : {ir::Attention::keys, ir::Attention::values}) {
    const DataType other = problem.inputs[input].type;
    if (gemm.multiply == nullptr || (bits_of(other) <= 8 ? f32 : other) != type)
      return refuse(cat("it cannot multiply ", type, " by ", other));
  }
  if (store_function(problem.target.isa, problem.outputs[0].type) == nullptr)
    return refuse(cat("it cannot write ", problem.outputs[0].type));
  if (std::string why = Scoring::refusal(problem, scores_shape(problem)); !why.empty())
    return refuse(std::move(why));
  return offer<AttentionKernel>(problem, gemm);
}

}  // namespace tenon::kernels::simd
