#include <cmath>
#include <utility>

#include "backend/buffer.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/lines/loops.hpp"
#include "kernels/simd/pool_row.hpp"

namespace tenon::kernels::simd {
namespace {

// A box on one axis of the image, with its scaled corners.
struct Side {
  float from;
  float to;
  int64_t pixels;  ///< Of the image.
  int64_t stride;
  int64_t places;  ///< Of the result.

  bool is_usable() const { return std::abs(from) <= 0x1p30F && std::abs(to) <= 0x1p30F; }

  // A bin as the one window of a pool, within the image.
  WindowAxis bin(int64_t place) const {
    const int64_t start = std::llround(from);
    const int64_t length = std::max<int64_t>(std::llround(to) - start + 1, 1);
    const int64_t begin = std::clamp<int64_t>(start + (place * length / places), 0, pixels);
    const int64_t end =
        std::clamp<int64_t>(start + ceil_div((place + 1) * length, places), 0, pixels);
    return {.input = pixels, .kernel = end - begin, .pad_begin = -begin, .input_stride = stride};
  }

  struct Neighbour {
    int64_t offset;
    float weight;
  };

  // The pixels on both sides of a sample. Those of weight 0 may lie outside the image.
  std::array<Neighbour, 2> neighbours(int64_t place) const {
    const auto ahead = static_cast<double>(places == 1 ? 1 : place);
    const auto left = static_cast<double>(places == 1 ? 1 : places - 1 - place);
    const double fraction = ((from * left) + (to * ahead)) / (left + ahead);
    if (fraction < 0 || fraction > 1) return {};
    const double position = fraction * static_cast<double>(pixels - 1);
    const auto pixel = static_cast<int64_t>(position);
    const auto past = static_cast<float>(position - static_cast<double>(pixel));
    return {{{pixel * stride, 1 - past}, {(pixel + 1) * stride, past}}};
  }
};

class RoiPoolKernel final : public Kernel {
 public:
  explicit RoiPoolKernel(const Problem& problem)
      : op_(problem.as<ir::RoiPool>()),
        image_(problem.inputs[0]),
        box_strides_(problem.inputs[1].strides),
        shape_(problem.outputs[0].shape),
        largest_(pool_function(problem.target.isa, DataType::f32, false)),
        blend_(line_loops(problem.target.isa).sum) {
    traits_.implementation = cat("simd:roi_pool:", problem.target.isa);
    reserve_scratch(thread_bytes() * problem.target.threads);
  }

  void run(const Arguments& arguments) const override {
    const bool parallel = worth_threads(4 * static_cast<double>(element_count(shape_)));
    const int64_t line_floats = shape_[2] * channels();
    parallel_for(
        parallel ? arguments.threads : 1, shape_[0] * shape_[1], [&](int64_t line, int thread) {
          pool_line(arguments.input<float>(0),
                    arguments.input<float>(1) + (line / shape_[1] * box_strides_[0]),
                    line % shape_[1], arguments.output<float>() + (line * line_floats),
                    reinterpret_cast<float*>(arguments.scratchpad + (thread * thread_bytes())));
        });
  }

 private:
  int64_t channels() const { return shape_[3]; }
  // Blends write whole vectors, so they need a pixel of their own.
  size_t thread_bytes() const { return aligned(round_up(channels(), widest) * sizeof(float)); }

  void pool_line(const float* images, const float* box, int64_t y, float* to, float* spare) const {
    const auto side = [&](int corner, int axis) {
      return Side{box[corner * box_strides_[1]] * op_.scale,
                  box[(corner + 2) * box_strides_[1]] * op_.scale, image_.shape[axis],
                  image_.strides[axis], shape_[axis]};
    };
    const Side rows = side(2, 1);
    const Side columns = side(1, 2);
    const double index = box[0];
    const bool usable = index >= 0 && index < static_cast<double>(image_.shape[0]) &&
                        index == std::floor(index) && rows.is_usable() && columns.is_usable();
    const float* image = images + (usable ? static_cast<int64_t>(index) * image_.strides[0] : 0);
    for (int64_t x = 0; x < shape_[2]; ++x, to += channels()) {
      const bool written =
          usable &&
          (op_.bilinear ? sample(image, rows.neighbours(y), columns.neighbours(x), to, spare)
                        : take_largest(image, {{{}, rows.bin(y), columns.bin(x)}}, to));
      if (!written) std::fill_n(to, channels(), 0);
    }
  }

  bool take_largest(const float* image, const WindowAxes& bin, float* to) const {
    if (bin[1].kernel == 0 || bin[2].kernel == 0) return false;
    largest_({image, bin, {}, false}, {to, channels()}, {1, channels()});
    return true;
  }

  bool sample(const float* image, const std::array<Side::Neighbour, 2>& rows,
              const std::array<Side::Neighbour, 2>& columns, float* to, float* spare) const {
    bool started = false;
    for (const Side::Neighbour& row : rows) {
      for (const Side::Neighbour& column : columns) {
        if (row.weight == 0 || column.weight == 0) continue;
        blend_.down(spare, image + row.offset + column.offset, row.weight * column.weight,
                    channels(), !std::exchange(started, true));
      }
    }
    if (started) std::copy_n(spare, channels(), to);
    return started;
  }

  ir::RoiPool op_;
  Layout image_;
  Dims box_strides_;
  Dims shape_;
  PoolFunction largest_;
  LineLoops::Blend blend_;
};

}  // namespace

Offer roi_pool(const Problem& problem) {
  for (const Layout* tensor : {&problem.inputs[0], &problem.inputs[1], &problem.outputs[0]})
    if (tensor->type != DataType::f32) return refuse(cat("it has a tensor of ", tensor->type));
  if (!problem.inputs[0].is_dense() || !problem.outputs[0].is_dense())
    return refuse("its images are not dense");
  return offer<RoiPoolKernel>(problem);
}

}  // namespace tenon::kernels::simd
