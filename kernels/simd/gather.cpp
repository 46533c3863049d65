#include <cstring>

#include "backend/threads.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/matrix/left_rows.hpp"

namespace tenon::kernels::simd {
namespace {

// Works out where each pick lies, and so checks all indices before it copies anything.
class GatherKernel final : public Kernel {
 public:
  explicit GatherKernel(const Problem& problem)
      : op_(problem.as<ir::Gather>()),
        source_(problem.inputs[0]),
        element_bytes_(bits_of(source_.type) / 8) {
    traits_.implementation = "gather";
    const int64_t inner_axis = op_.axis + std::ssize(problem.inputs) - 1;
    const Dims& result = problem.outputs[0].shape;
    picks_ = joined({1}, slice(result, op_.axis, rank_of(result) - (source_.rank() - inner_axis)));
    for (const Layout& indices : std::span(problem.inputs).subspan(1))
      index_strides_.push_back(broadcast_strides(indices.shape, indices.strides, rank_of(picks_)));
    outer_ = part(0, op_.axis);

    // The trailing axes that lie without gaps are copied as one run.
    int64_t run_axis = inner_axis;
    while (!part(run_axis, source_.rank()).is_dense()) ++run_axis;
    runs_ = part(inner_axis, run_axis);
    run_bytes_ = part(run_axis, source_.rank()).elements() * element_bytes_;
    reserve_scratch(element_count(picks_) * sizeof(int64_t));
  }

  void run(const Arguments& arguments) const override {
    const int64_t count = element_count(picks_);
    const std::span offsets(reinterpret_cast<int64_t*>(arguments.scratchpad), count);
    std::ranges::fill(offsets, 0);
    for (size_t i = 0; i < index_strides_.size(); ++i)
      add_offsets(arguments.input<int64_t>(i + 1), i, offsets);

    const int64_t runs = runs_.elements();
    const int64_t pick_bytes = runs * run_bytes_;
    const int64_t picks_per_task = std::max<int64_t>(4096 / pick_bytes, 1);
    const int64_t tasks = ceil_div(count, picks_per_task);
    const int64_t all_tasks = outer_.elements() * tasks;
    const bool parallel =
        worth_threads(static_cast<double>(outer_.elements() * count * pick_bytes) / 4);
    parallel_for(parallel ? arguments.threads : 1, all_tasks, [&](int64_t task, int /*thread*/) {
      const int64_t first = task % tasks * picks_per_task;
      const int64_t outer = offset_of(task / tasks, outer_.shape, outer_.strides);
      std::byte* to =
          arguments.output<std::byte>() + (((task / tasks * count) + first) * pick_bytes);
      for (const int64_t pick : offsets.subspan(first, std::min(picks_per_task, count - first))) {
        for (int64_t run = 0; run < runs; ++run, to += run_bytes_) {
          const int64_t inner = run == 0 ? 0 : offset_of(run, runs_.shape, runs_.strides);
          copy(to, arguments.input<std::byte>(0) + ((outer + pick + inner) * element_bytes_));
        }
      }
    });
  }

 private:
  Layout part(int64_t begin, int64_t end) const {
    return {source_.type, slice(source_.shape, begin, end), slice(source_.strides, begin, end)};
  }

  void add_offsets(const int64_t* indices, size_t which, std::span<int64_t> offsets) const {
    const Dims& strides = index_strides_[which];
    const int64_t extent = source_.shape[op_.axis + which];
    const int64_t stride = source_.strides[op_.axis + which];
    for (int64_t first = 0; first < std::ssize(offsets); first += picks_.back()) {
      const int64_t* row = indices + offset_of(first, picks_, strides);
      for (int64_t i = 0; i < picks_.back(); ++i)
        offsets[first + i] += checked_index(row[i * strides.back()], extent, op_.from_end) * stride;
    }
  }

  // A size that the compiler knows needs no call.
  void copy(std::byte* to, const std::byte* from) const {
    if (run_bytes_ == 4)
      std::memcpy(to, from, 4);
    else if (run_bytes_ == 1)
      *to = *from;
    else
      std::memcpy(to, from, run_bytes_);
  }

  ir::Gather op_;
  Layout source_;
  int64_t element_bytes_;
  Dims picks_;
  std::vector<Dims> index_strides_;
  Layout outer_;
  Layout runs_;
  int64_t run_bytes_;
};

class SequenceKernel final : public Kernel {
 public:
  explicit SequenceKernel(const Problem& problem)
      : op_(problem.as<ir::Sequence>()), count_(problem.outputs[0].elements()) {
    traits_.implementation = "sequence";
  }

  void run(const Arguments& arguments) const override {
    uint64_t next = op_.start;
    for (uint64_t& each : std::span(arguments.output<uint64_t>(), count_))
      each = std::exchange(next, next + op_.step);
  }

 private:
  ir::Sequence op_;
  int64_t count_;
};

}  // namespace

Offer gather(const Problem& problem) {
  return problem.outputs[0].is_dense() ? offer<GatherKernel>(problem)
                                       : refuse("its result is not dense");
}

Offer sequence(const Problem& problem) {
  return problem.outputs[0].is_dense() ? offer<SequenceKernel>(problem)
                                       : refuse("its result is not dense");
}

}  // namespace tenon::kernels::simd
