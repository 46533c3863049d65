// Writes a padded tensor in one pass, in the order of its memory.

#include <algorithm>
#include <ranges>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

// An axis of the result. The input covers [begin, end) of it.
struct Axis {
  int64_t extent = 1;
  int64_t begin = 0;
  int64_t end = 1;
  int64_t input_stride = 0;
  int64_t output_stride = 0;

  bool covers(int64_t position) const { return position >= begin && position < end; }
  bool can_join(const Axis& outer) const {
    return end - begin == extent && outer.input_stride == extent * input_stride &&
           outer.output_stride == extent * output_stride;
  }
};

// Innermost first, and at least two.
std::vector<Axis> axes_of(const Problem& problem) {
  const Layout& input = problem.inputs[0];
  const Layout& output = problem.outputs[0];
  std::vector<Axis> axes;
  for (const int64_t i : memory_order(output.shape, output.strides) | std::views::reverse) {
    if (output.shape[i] == 1) continue;
    const int64_t begin = problem.as<ir::Pad>().begin[i];
    const Axis axis{output.shape[i], begin, begin + input.shape[i], input.strides[i],
                    output.strides[i]};
    if (axes.empty() || !axes.back().can_join(axis)) {
      axes.push_back(axis);
      continue;
    }
    Axis& inner = axes.back();
    inner.begin = axis.begin * inner.extent;
    inner.end = axis.end * inner.extent;
    inner.extent *= axis.extent;
  }
  axes.resize(std::max<size_t>(axes.size(), 2));
  return axes;
}

template <class Bits>
Bits encoded(float value, DataType type, const Target& target) {
  const auto convert =
      copy_kernel(Layout::dense(DataType::f32, {1}), Layout::dense(type, {1}), target);
  const Buffer scratchpad(convert->traits().scratchpad_bytes);
  Bits bits = 0;
  convert->run({std::array<void*, 1>{&value}, std::array<void*, 1>{&bits}, scratchpad.data(), 1});
  return bits;
}

template <class Bits>
class PadKernel final : public Kernel {
 public:
  explicit PadKernel(const Problem& problem)
      : axes_(axes_of(problem)),
        value_(encoded<Bits>(problem.as<ir::Pad>().value, problem.outputs[0].type, problem.target)),
        planes_(problem.outputs[0].elements() / axes_[0].extent / axes_[1].extent),
        block_rows_(ceil_div(16384, axes_[0].extent)),
        parallel_(worth_threads(static_cast<double>(problem.outputs[0].elements()) / 4)) {
    traits_.implementation = "pad";
  }

  void run(const Arguments& arguments) const override {
    const Axis& rows = axes_[1];
    const int64_t blocks = ceil_div(rows.extent, block_rows_);
    parallel_for(parallel_ ? arguments.threads : 1, planes_ * blocks, [&](int64_t task, int) {
      int64_t from = 0;
      Bits* to = arguments.output<Bits>();
      bool covered = true;
      int64_t plane = task / blocks;
      for (const Axis& axis : std::span(axes_).subspan(2)) {
        const int64_t position = plane % axis.extent;
        plane /= axis.extent;
        covered = covered && axis.covers(position);
        from += (position - axis.begin) * axis.input_stride;
        to += position * axis.output_stride;
      }
      const int64_t first = task % blocks * block_rows_;
      for (int64_t row = first; row < std::min(first + block_rows_, rows.extent); ++row) {
        Bits* line = to + (row * rows.output_stride);
        if (covered && rows.covers(row))
          pad_line(arguments.input<Bits>(0) + from + ((row - rows.begin) * rows.input_stride),
                   line);
        else
          fill(line, 0, axes_[0].extent);
      }
    });
  }

 private:
  void fill(Bits* line, int64_t begin, int64_t end) const {
    const int64_t stride = axes_[0].output_stride;
    if (stride == 1) return std::fill(line + begin, line + end, Bits{value_});
    for (int64_t i = begin; i < end; ++i) line[i * stride] = value_;
  }

  void pad_line(const Bits* from, Bits* line) const {
    const auto [extent, begin, end, input_stride, output_stride] = axes_[0];
    fill(line, 0, begin);
    if (input_stride == 1 && output_stride == 1)
      std::copy_n(from, end - begin, line + begin);
    else
      for (int64_t i = begin; i < end; ++i)
        line[i * output_stride] = from[(i - begin) * input_stride];
    fill(line, end, extent);
  }

  std::vector<Axis> axes_;
  Bits value_;
  int64_t planes_;
  int64_t block_rows_;
  bool parallel_;
};

}  // namespace

Offer pad(const Problem& problem) {
  const DataType type = problem.outputs[0].type;
  if (problem.inputs[0].type != type) return refuse("it changes the type");
  switch (bits_of(type)) {
    case 8: return offer<PadKernel<uint8_t>>(problem);
    case 16: return offer<PadKernel<uint16_t>>(problem);
    case 32: return offer<PadKernel<uint32_t>>(problem);
    case 64: return offer<PadKernel<uint64_t>>(problem);
    default: return refuse(cat("elements of ", type, " share bytes"));
  }
}

}  // namespace tenon::kernels::simd
