// Attention in tiles, with an online softmax: no more than a tile of scores ever exists.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/simd/attention/division.hpp"
#include "kernels/simd/attention/scoring.hpp"
#include "kernels/simd/attention/side.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/product.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

constexpr int64_t tile_rows = Division::tile_rows;
constexpr int64_t least_scores_of_long_task = 8192;

Dims scores_shape(const Problem& problem) {
  return joined(slice(problem.outputs[0].shape, 0, -1),
                {problem.inputs[ir::Attention::keys].shape.back()});
}

// The leading axes of the result, without the heads that share their keys and values. Those count
// as more rows of one head, so that the keys and values are read once.
Dims batch_of(const Layout& output, const Side& keys, const Side& values) {
  Dims batch = slice(output.shape, 0, -2);
  while (!batch.empty() && keys.is_shared_along(batch.size() - 1) &&
         values.is_shared_along(batch.size() - 1))
    batch.pop_back();
  return batch;
}

bool multiplies_bf16(const Problem& problem) {
  const auto is_bf16 = [&](size_t input) { return problem.inputs[input].type == bf16; };
  return is_bf16(0) && is_bf16(ir::Attention::keys) && is_bf16(ir::Attention::values) &&
         gemm_for(problem.target.isa, bf16).multiply != nullptr;
}

// Few queries for each matrix of keys do not repay its packing, and very few keys leave the
// micro-kernel's loops too short. Packed products of bf16 may be twice as fast as those of f32.
bool is_faster_unpacked(const Problem& problem, int64_t rows) {
  return rows <= (multiplies_bf16(problem) ? 8 : 16) ||
         (problem.target.isa < Isa::avx512 && scores_shape(problem).back() <= 8);
}

class AttentionKernel final : public Kernel {
 public:
  explicit AttentionKernel(const Problem& problem)
      : queries_(problem.inputs[0]),
        output_(problem.outputs[0]),
        row_shape_(slice(output_.shape, 0, -1)),
        keys_(problem, ir::Attention::keys),
        values_(problem, ir::Attention::values),
        batch_(batch_of(output_, keys_, values_)),
        rows_(element_count(row_shape_) / element_count(batch_)),
        unpacked_(is_faster_unpacked(problem, rows_) && keys_.multiplies_unpacked() &&
                  values_.multiplies_unpacked()),
        arithmetic_(!unpacked_ && multiplies_bf16(problem) ? bf16 : f32),
        gemm_(gemm_for(problem.target.isa, arithmetic_)),
        key_count_(scores_shape(problem).back()),
        depth_(words_in(arithmetic_, queries_.shape.back())),
        query_stride_(round_up(depth_, widest)),
        width_(round_up(output_.shape.back(), widest)),
        parts_({element_count(batch_), rows_, key_count_, depth_ + width_},
               !unpacked_ && gemm_.lanes < widest, problem.target.threads),
        zero_if_masked_(problem.as<ir::Attention>().zero_if_masked),
        scoring_(problem, scores_shape(problem), {tile_rows, parts_.tile_keys}),
        softmax_(softmax_function(problem.target.isa, arithmetic_)),
        load_(load_function(problem.target.isa, queries_.type)),
        multiply_(pointwise_function(problem.target.isa, ir::Fn::mul)),
        store_(store_function(problem.target.isa, output_.type)) {
    traits_.implementation = cat("simd:attention:", problem.target.isa);
    if (queries_.shape.back() > 1 && queries_.strides.back() != 1)
      traits_.packings = {
          copy_packing(problem, 0, queries_ = Layout::dense(queries_.type, queries_.shape))};
    queries_.strides = broadcast_strides(queries_.shape, queries_.strides, output_.rank());

    if (!unpacked_)
      for (Side* side : {&keys_, &values_}) side->use_panels(problem, arithmetic_, gemm_);

    reserve_scratch(scoring_.workspace_bytes());
    at_.queries = reserve_scratch(parts_.block_rows * query_stride_ * word_bytes);
    at_.keys = reserve_scratch(unpacked_ ? 0 : parts_.tile_keys * depth_ * word_bytes);
    at_.values = reserve_scratch(unpacked_ ? 0 : value_panels() * value_panel_bytes());
    at_.panels =
        reserve_scratch(((parts_.tile_keys / gemm_.panel_width) + value_panels()) * sizeof(Words));
    at_.scores = reserve_scratch(tile_rows * parts_.tile_keys * sizeof(float));
    at_.rows = reserve_scratch(parts_.block_rows * sizeof(ScoreRow));
    reserve_scratch(parts_.threads > 1 ? prefetch_reach_bytes : 0);
    thread_bytes_ = traits_.scratchpad_bytes;
    reserve_scratch(thread_bytes_ * (parts_.threads - 1));
    result_bytes_ =
        aligned(parts_.block_rows * ((width_ * sizeof(float)) + sizeof(RunningSoftmax))) +
        (parts_.splits == 1 && parts_.threads > 1 ? prefetch_reach_bytes : 0);
    results_ = reserve_scratch(
        result_bytes_ * (parts_.splits > 1 ? parts_.blocks() * parts_.splits : parts_.threads));
  }

  void run(const Arguments& arguments) const override {
    const Scoring::Plan plan = scoring_.plan(arguments);
    const int threads = std::min(parts_.threads, arguments.threads);
    const auto work_on = [&](int64_t task, int64_t worker) {
      const Result result = result_at(arguments, parts_.splits > 1 ? task : worker);
      const Range rows = parts_.rows_of(task / parts_.splits);
      attend({arguments, plan, arguments.scratchpad + (worker * thread_bytes_), rows, result,
              keys_.matrix_at(rows.begin / rows_, batch_),
              values_.matrix_at(rows.begin / rows_, batch_)},
             task % parts_.splits);
    };
    const int64_t tasks = parts_.blocks() * parts_.splits;
    // Long tasks are handed out one by one, from the end, where a causal mask leaves the most work.
    // Short ones stay with one thread from call to call, and so with its cache.
    const bool hands_out =
        parts_.block_rows * key_count_ >= least_scores_of_long_task && !unpacked_;
    std::atomic<int64_t> left = tasks;
    parallel_for(arguments.threads, threads, [&](int64_t worker, int /*thread*/) {
      if (hands_out) {
        for (int64_t task = --left; task >= 0; task = --left) work_on(task, worker);
      } else {
        for (int64_t task = tasks * worker / threads; task < tasks * (worker + 1) / threads; ++task)
          work_on(task, worker);
      }
    });
    for (int64_t block = 0; block < parts_.blocks() && parts_.splits > 1; ++block)
      write(arguments, parts_.rows_of(block), merge_splits(arguments, block));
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
    bool writes_at_once = false;

    Range among_all(Range part) const { return {rows.begin + part.begin, rows.begin + part.end}; }

    template <class T>
    T* at(size_t offset) const {
      return reinterpret_cast<T*>(workspace + offset);
    }
  };

  int64_t value_panels() const { return ceil_div(output_.shape.back(), gemm_.panel_width); }
  int64_t value_panel_bytes() const {
    return words_in(arithmetic_, parts_.tile_keys) * gemm_.panel_width * word_bytes;
  }

  Result result_at(const Arguments& arguments, int64_t index) const {
    auto* sums =
        reinterpret_cast<float*>(arguments.scratchpad + results_ + (index * result_bytes_));
    return {{sums, width_}, reinterpret_cast<RunningSoftmax*>(sums + (parts_.block_rows * width_))};
  }

  // Against few keys, a copy of the queries would cost as much as their products.
  bool reads_queries_in_place() const {
    return key_count_ <= 4 * widest && queries_.type == f32 && depth_ == query_stride_ &&
           rows_ == row_shape_.back();
  }

  // If all keys are in one tile, dividing the weights by their sum leaves the product finished.
  bool can_write_at_once() const {
    return key_count_ <= parts_.tile_keys && key_count_ <= 2 * width_ && arithmetic_ == f32 &&
           output_.type == f32 && output_.shape.back() == width_ && output_.strides.back() == 1 &&
           rows_ == row_shape_.back();
  }

  // Where a tile of rows keeps its queries and sums. If there is one tile of keys, it is done
  // before the next one starts, and so all use the same place.
  int64_t place_of(Range rows) const { return key_count_ <= parts_.tile_keys ? 0 : rows.begin; }
  Tile queries_of(const Task& task, Range rows) const {
    if (reads_queries_in_place()) {
      const int64_t offset = offset_of(task.among_all(rows).begin, row_shape_, queries_.strides);
      return {static_cast<float*>(task.arguments.inputs[0]) + offset, queries_.strides.end()[-2]};
    }
    return {task.at<float>(at_.queries) + (place_of(rows) * query_stride_), query_stride_};
  }
  Result result_of(const Task& task, Range rows) const {
    return {{task.result.sums.row(place_of(rows)), width_}, task.result.states + rows.begin};
  }

  void load_queries(const Task& task, Range rows) const {
    const Tile queries = queries_of(task, rows);
    const int64_t depth = queries_.shape.back();
    if (arithmetic_ == bf16) {
      for_each_row(task.among_all(rows), row_shape_, queries_.strides,
                   [&](int64_t i, int64_t offset) {
                     queries.row(i)[depth_ - 1] = 0;
                     std::memcpy(queries.row(i), task.arguments.input<uint16_t>(0) + offset,
                                 depth * sizeof(uint16_t));
                   });
      return;
    }
    for_each_run(task.among_all(rows), row_shape_, queries_.strides,
                 [&](int64_t i, int64_t offset, int64_t count) {
                   load_({queries.row(i), query_stride_},
                         {task.arguments.inputs[0], offset, queries_.strides.end()[-2], 1},
                         {count, depth});
                 });
  }

  void attend(Task task, int64_t split) const {
    const std::span views(task.at<ScoreRow>(at_.rows), task.rows.size());
    scoring_.view(task.arguments, task.plan, task.rows, views.data());
    const int64_t visible = std::ranges::max(views, {}, &ScoreRow::visible).visible;
    task.writes_at_once =
        can_write_at_once() && !std::ranges::contains(views, 0, &ScoreRow::visible);
    std::fill_n(task.result.states, task.rows.size(),
                RunningSoftmax{std::numeric_limits<float>::lowest(), 0});

    // Rows that see no key still take one turn, which starts and ends them.
    const int64_t tiles = ceil_div(visible, parts_.tile_keys);
    const int64_t first = tiles * split / parts_.splits * parts_.tile_keys;
    const int64_t end = std::min(tiles * (split + 1) / parts_.splits * parts_.tile_keys, visible);
    for (int64_t key = first; key == first || key < end; key += parts_.tile_keys) {
      const Range keys{key, std::min(key + parts_.tile_keys, end)};
      const bool finishes = parts_.splits == 1 && keys.end == end;
      for (int64_t row = 0; row < task.rows.size(); row += tile_rows) {
        const Range rows{row, std::min(row + tile_rows, task.rows.size())};
        const Result result = result_of(task, rows);
        if (key == first) {
          if (!reads_queries_in_place()) load_queries(task, rows);
          if (!task.writes_at_once) std::fill_n(result.sums.data, rows.size() * width_, 0);
        }
        if (finishes) prefetch_rows(task.arguments.outputs[0], output_, task.among_all(rows));
        if (keys.size() > 0) attend_tile(task, rows, keys);
        if (finishes && !task.writes_at_once) write(task.arguments, task.among_all(rows), result);
      }
    }
  }

  void prefetch_rows(const void* data, const Layout& tensor, Range rows) const {
    const int64_t element_bytes = bits_of(tensor.type) / 8;
    for_each_row(rows, row_shape_, tensor.strides, [&](int64_t /*i*/, int64_t offset) {
      const auto* start = static_cast<const std::byte*>(data) + (offset * element_bytes);
      for (int64_t byte = 0; byte < tensor.shape.back() * element_bytes; byte += alignment)
        __builtin_prefetch(start + byte, 0, 2);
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
    const Tile scores{task.at<float>(at_.scores), parts_.tile_keys};
    multiply_keys(task, rows, keys, columns, scores);
    if (columns > 0 && task.plan.runner != nullptr)
      task.plan.runner->run(task.arguments, task.rows.begin + rows.begin, keys.begin,
                            {rows.size(), columns}, task.workspace, scores.data);
    const auto [sums, states] = result_of(task, rows);
    if (columns > 0)
      softmax_(
          {scores, columns, task.plan.scale, std::span(views).first(rows.size()), states, sums});
    if (!task.writes_at_once) return multiply_values(task, rows, keys, columns, sums);
    normalize(scores, scores, states, {rows.size(), columns});
    const int64_t offset = offset_of(task.among_all(rows).begin, row_shape_, output_.strides);
    multiply_values(task, rows, keys, columns,
                    {task.arguments.output<float>() + offset, output_.strides.end()[-2]});
  }

  // The first rows of a block fetch the panels, for the later rows too. Meanwhile the work on the
  // keys prefetches the values, and the work on the values prefetches the next keys, or
  // the next queries.

  void multiply_keys(const Task& task, Range rows, Range keys, int64_t columns,
                     const Tile& scores) const {
    const Tile left = queries_of(task, rows);
    if (unpacked_) {
      keys_.multiply_unpacked(task.arguments, task.key_matrix, {0, depth_},
                              {keys.begin, keys.begin + columns}, left, rows.size(), scores, false);
      return;
    }
    const int64_t width = gemm_.panel_width;
    const Words queries{reinterpret_cast<const std::byte*>(left.data),
                        left.row_stride * word_bytes};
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
                      .extent = {rows.size(), panel_columns(columns, i)},
                      .result = {scores.data + (i * width), parts_.tile_keys},
                      .next = {part_of(values, i, rows.begin == 0 ? count : 0)}});
    }
  }

  void multiply_values(const Task& task, Range rows, Range keys, int64_t columns,
                       const Tile& sums) const {
    if (unpacked_) {
      values_.multiply_unpacked(task.arguments, task.value_matrix,
                                {keys.begin, keys.begin + columns}, {0, output_.shape.back()},
                                {task.at<float>(at_.scores), parts_.tile_keys}, rows.size(), sums,
                                !task.writes_at_once);
      return;
    }
    const int64_t width = gemm_.panel_width;
    const Words weights{task.workspace + at_.scores, parts_.tile_keys * word_bytes};
    std::span<const std::byte> ahead;
    if (keys.begin + (2 * parts_.tile_keys) <= key_count_) {
      ahead = keys_.source(task.arguments, task.key_matrix, (keys.begin + parts_.tile_keys) / width,
                           {0, depth_});
      ahead = {ahead.data(), ahead.size() * (parts_.tile_keys / width)};
    }
    int64_t shares = rows.end == task.rows.size() ? value_panels() : 0;
    if (reads_queries_in_place() && shares == 0 && queries_.strides.end()[-2] == depth_) {
      ahead =
          std::as_bytes(std::span(queries_of(task, {rows.end, rows.end}).data, tile_rows * depth_));
      shares = value_panels();
    }
    auto* panels = task.at<Words>(at_.panels) + (parts_.tile_keys / width);
    for (int64_t i = 0; i < value_panels(); ++i) {
      if (rows.begin == 0)
        panels[i] = values_.fetch(task.arguments, task.value_matrix, i, words_of(keys),
                                  task.workspace + at_.values + (i * value_panel_bytes()));
      if (columns == 0) continue;
      const Tile part{sums.data + (i * width), sums.row_stride};
      gemm_.multiply({.left = weights,
                      .right = panels[i],
                      .depth = words_in(arithmetic_, columns),
                      .extent = {rows.size(), panel_columns(output_.shape.back(), i)},
                      .result = part,
                      .affine = task.writes_at_once ? Affine() : Affine{.addend = part},
                      .next = {part_of(ahead, i, shares)}});
    }
  }

  // In whole vectors, for which there is room, as partial stores are slow.
  int64_t panel_columns(int64_t columns, int64_t panel) const {
    const int64_t left = columns - (panel * gemm_.panel_width);
    return left >= gemm_.panel_width ? gemm_.panel_width : round_up(left, gemm_.lanes);
  }

  Range words_of(Range keys) const {
    return {words_in(arithmetic_, keys.begin), words_in(arithmetic_, keys.end)};
  }

  static std::span<const std::byte> part_of(std::span<const std::byte> memory, int64_t index,
                                            int64_t parts) {
    return parts == 0 ? memory.first(0)
                      : memory.subspan(memory.size() / parts * index, memory.size() / parts);
  }

  Result merge_splits(const Arguments& arguments, int64_t block) const {
    const Result total = result_at(arguments, block * parts_.splits);
    for (int64_t split = 1; split < parts_.splits; ++split) {
      const Result part = result_at(arguments, (block * parts_.splits) + split);
      for (int64_t row = 0; row < parts_.rows_of(block).size(); ++row) {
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
  void normalize(const Tile& to, const Tile& from, const RunningSoftmax* states,
                 Extent extent) const {
    alignas(alignment) std::array<float, tile_rows * widest> copies;
    const Tile factors{copies.data(), widest, 0};
    for (int64_t i = 0; i < extent.rows; ++i) {
      const float sum = states[i].sum;
      std::fill_n(factors.row(i), widest, sum == 0 && zero_if_masked_ ? 0 : 1 / sum);
    }
    multiply_(std::array{to, from, factors}.data(),
              {extent.rows, round_up(extent.columns, gemm_.lanes)});
  }

  void write(const Arguments& arguments, Range rows, const Result& result) const {
    for (int64_t row = 0; row < rows.size(); row += tile_rows) {
      const Tile sums{result.sums.row(row), width_};
      normalize(sums, sums, result.states + row, {std::min(tile_rows, rows.size() - row), width_});
    }
    for_each_run(rows, row_shape_, output_.strides, [&](int64_t i, int64_t offset, int64_t count) {
      store_({result.sums.row(i), width_},
             {arguments.outputs[0], offset, output_.strides.end()[-2], output_.strides.back()},
             {count, output_.shape.back()});
    });
  }

  Layout queries_;
  Layout output_;
  Dims row_shape_;
  Side keys_;
  Side values_;
  Dims batch_;
  int64_t rows_;  // For each matrix of keys.
  bool unpacked_;
  DataType arithmetic_;
  Gemm gemm_;
  int64_t key_count_;
  int64_t depth_;  // Of a query, in words.
  int64_t query_stride_;
  int64_t width_;  // Of a value, rounded up to whole vectors.
  Division parts_;
  bool zero_if_masked_;
  Scoring scoring_;
  SoftmaxFunction softmax_;
  TileTransfer load_;
  TileFunction multiply_;
  TileTransfer store_;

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
  if (type != f32 && type != bf16 && type != f16)
    return refuse(cat("it cannot multiply queries of ", type));
  for (const size_t input : {ir::Attention::keys, ir::Attention::values})
    if (load_function(problem.target.isa, problem.inputs[input].type) == nullptr)
      return refuse(cat("it cannot read ", problem.inputs[input].type));
  if (store_function(problem.target.isa, problem.outputs[0].type) == nullptr)
    return refuse(cat("it cannot write ", problem.outputs[0].type));
  if (std::string why = Scoring::refusal(problem, scores_shape(problem)); !why.empty())
    return refuse(std::move(why));
  return offer<AttentionKernel>(problem);
}

}  // namespace tenon::kernels::simd
