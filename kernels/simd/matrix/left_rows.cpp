#include "kernels/simd/matrix/left_rows.hpp"

#include <cstring>

#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {
namespace {

void flip_signs(std::byte* bytes, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) bytes[i] ^= std::byte{0x80};
}

// Writes the part of a row that falls within a range of its bytes.
class RowWriter {
 public:
  RowWriter(std::byte* to, Range words)
      : to_(to), position_(-words.begin * word_bytes), size_(words.size() * word_bytes) {}

  void copy(const std::byte* from, int64_t bytes) {
    const int64_t start = position_;
    if (const Range part = advance(bytes); part.size() > 0)
      std::memcpy(to_ + part.begin, from + (part.begin - start), part.size());
  }

  void fill(std::byte value, int64_t bytes) {
    if (const Range part = advance(bytes); part.size() > 0)
      std::memset(to_ + part.begin, static_cast<int>(value), part.size());
  }

  /// The rest of the last word must not be NaN, although it meets zeros.
  void finish(bool is_signed) {
    fill({}, word_bytes);
    if (is_signed) flip_signs(to_, size_);
  }

 private:
  Range advance(int64_t bytes) {
    position_ += bytes;
    return {std::max<int64_t>(position_ - bytes, 0), std::min(position_, size_)};
  }

  std::byte* to_;
  int64_t position_;
  int64_t size_;
};

class MatrixRows final : public LeftRows {
 public:
  explicit MatrixRows(const Layout& matrices)
      : batch_(slice(matrices.shape, 0, -2)),
        strides_(matrices.strides),
        element_bytes_(bits_of(matrices.type) / 8),
        row_bytes_(matrices.shape.back() * element_bytes_),
        is_signed_(matrices.type == DataType::s8) {}

  bool copies() const override { return is_signed_ || row_bytes_ % word_bytes != 0; }

  Words fetch(const std::byte* input, int64_t batch, Range rows, Range words, std::byte* buffer,
              int64_t stride) const override {
    const int64_t row_stride = strides_.end()[-2] * element_bytes_;
    const std::byte* first =
        input + (offset_of(batch, batch_, strides_) * element_bytes_) + (rows.begin * row_stride);
    if (!copies()) return {first + (words.begin * word_bytes), row_stride};
    for (int64_t row = 0; row < rows.size(); ++row) {
      RowWriter writer(buffer + (row * stride), words);
      writer.copy(first + (row * row_stride), row_bytes_);
      writer.finish(is_signed_);
    }
    return {buffer, stride};
  }

 private:
  Dims batch_;
  Dims strides_;
  int64_t element_bytes_;
  int64_t row_bytes_;
  bool is_signed_;
};

class WindowRows final : public LeftRows {
 public:
  WindowRows(const Problem& problem, std::byte padding)
      : axes_(window_axes(problem.as<ir::Convolution>().window,
                          slice(problem.inputs[1].shape, 0, -2), problem.inputs[0],
                          problem.outputs[0])),
        element_bytes_(bits_of(problem.inputs[0].type) / 8),
        image_bytes_(problem.inputs[0].strides[0] * element_bytes_),
        tap_bytes_(problem.inputs[1].shape.end()[-2] * element_bytes_),
        tap_distance_(axes_[2].dilation * axes_[2].input_stride * element_bytes_),
        padding_(padding),
        is_signed_(problem.inputs[0].type == DataType::s8) {}

  bool copies() const override { return true; }

  Words fetch(const std::byte* input, int64_t group, Range rows, Range words, std::byte* buffer,
              int64_t stride) const override {
    const auto& [depth, height, width] = axes_;
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t line = row / width.output;
      const int64_t plane = line / height.output;
      const std::byte* image = input + (plane / depth.output * image_bytes_) + (group * tap_bytes_);
      const WindowAxis::Taps z = depth.taps_at(plane % depth.output);
      const WindowAxis::Taps y = height.taps_at(line % height.output);
      for (int64_t x = row % width.output; x < width.output && row < rows.end; ++x, ++row) {
        RowWriter writer(buffer + ((row - rows.begin) * stride), words);
        write_window(writer, image, z, y, width.taps_at(x));
        writer.finish(is_signed_);
      }
    }
    return {buffer, stride};
  }

 private:
  void write_window(RowWriter& writer, const std::byte* image, WindowAxis::Taps z,
                    WindowAxis::Taps y, WindowAxis::Taps x) const {
    const auto& [depth, height, width] = axes_;
    int64_t written = 0;
    for (int64_t i = 0; i < z.count(); ++i) {
      for (int64_t j = 0; j < y.count() && x.count() > 0; ++j) {
        const int64_t tap =
            ((((z.begin + i) * height.kernel) + y.begin + j) * width.kernel) + x.begin;
        const int64_t offset = ((z.position + (i * depth.dilation)) * depth.input_stride) +
                               ((y.position + (j * height.dilation)) * height.input_stride) +
                               (x.position * width.input_stride);
        if (tap > written) writer.fill(padding_, (tap - written) * tap_bytes_);
        write_taps(writer, image + (offset * element_bytes_), x.count());
        written = tap + x.count();
      }
    }
    writer.fill(padding_, ((depth.kernel * height.kernel * width.kernel) - written) * tap_bytes_);
  }

  void write_taps(RowWriter& writer, const std::byte* from, int64_t count) const {
    if (tap_distance_ == tap_bytes_) {
      writer.copy(from, count * tap_bytes_);
      return;
    }
    for (int64_t tap = 0; tap < count; ++tap) writer.copy(from + (tap * tap_distance_), tap_bytes_);
  }

  WindowAxes axes_;
  int64_t element_bytes_;
  int64_t image_bytes_;
  int64_t tap_bytes_;
  int64_t tap_distance_;
  std::byte padding_;
  bool is_signed_;
};

}  // namespace

int64_t offset_of(int64_t position, const Dims& shape, const Dims& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); position != 0; position /= shape[axis]) {
    --axis;
    offset += position % shape[axis] * strides[axis];
  }
  return offset;
}

std::unique_ptr<LeftRows> matrix_rows(const Layout& matrices) {
  return std::make_unique<MatrixRows>(matrices);
}

std::unique_ptr<LeftRows> window_rows(const Problem& convolution, std::byte padding) {
  return std::make_unique<WindowRows>(convolution, padding);
}

}  // namespace tenon::kernels::simd
