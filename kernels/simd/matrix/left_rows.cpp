#include "kernels/simd/matrix/left_rows.hpp"

#include <cstring>

#include "kernels/simd/window.hpp"

namespace tenon::kernels::simd {
namespace {

void flip_signs(std::byte* bytes, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) bytes[i] ^= std::byte{0x80};
}

// Runs of bytes, a fixed distance apart on either side.
struct Runs {
  std::byte* to;
  int64_t to_stride;
  const std::byte* from;
  int64_t from_stride;
  int64_t count;
  int64_t bytes;
};

// A call to memcpy costs more than a short run does. The last piece overlaps the one before it.
template <int64_t piece>
void copy_in_pieces(Runs runs) {
  const int64_t last = runs.bytes - piece;
  for (int64_t offset = 0; offset < runs.bytes; offset += piece) {
    std::byte* to = runs.to + std::min(offset, last);
    const std::byte* from = runs.from + std::min(offset, last);
#pragma GCC unroll 4
    for (int64_t i = 0; i < runs.count; ++i)
      std::memcpy(to + (i * runs.to_stride), from + (i * runs.from_stride), piece);
  }
}

void copy_runs(Runs runs) {
  if (runs.bytes > 128) {
    for (int64_t i = 0; i < runs.count; ++i)
      std::memcpy(runs.to + (i * runs.to_stride), runs.from + (i * runs.from_stride), runs.bytes);
  } else if (runs.bytes >= 16) {
    copy_in_pieces<16>(runs);
  } else if (runs.bytes >= 8) {
    copy_in_pieces<8>(runs);
  } else if (runs.bytes >= 4) {
    copy_in_pieces<4>(runs);
  } else {
    copy_in_pieces<1>(runs);
  }
}

// Writes several rows in step: of each, the part that falls within a range of its words.
class RowWriter {
 public:
  RowWriter(std::byte* to, int64_t stride, int64_t rows, Range words, int64_t source_stride)
      : to_(to),
        stride_(stride),
        rows_(rows),
        source_stride_(source_stride),
        position_(-words.begin * word_bytes),
        size_(words.size() * word_bytes) {}

  /// `from` is the first row's source.
  void copy(const std::byte* from, int64_t bytes) {
    const int64_t start = position_;
    if (const Range part = advance(bytes); part.size() > 0)
      copy_runs({to_ + part.begin, stride_, from + (part.begin - start), source_stride_, rows_,
                 part.size()});
  }

  void fill(std::byte value, int64_t bytes) {
    const Range part = advance(bytes);
    for (int64_t row = 0; row < rows_ && part.size() > 0; ++row)
      std::memset(to_ + (row * stride_) + part.begin, static_cast<int>(value), part.size());
  }

  /// The rest of the last word must not be NaN, although it meets zeros.
  void finish(bool is_signed) {
    fill({}, word_bytes);
    for (int64_t row = 0; row < rows_ && is_signed; ++row) flip_signs(to_ + (row * stride_), size_);
  }

 private:
  Range advance(int64_t bytes) {
    position_ += bytes;
    return {std::max<int64_t>(position_ - bytes, 0), std::min(position_, size_)};
  }

  std::byte* to_;
  int64_t stride_;
  int64_t rows_;
  int64_t source_stride_;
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
    RowWriter writer(buffer, stride, rows.size(), words, row_stride);
    writer.copy(first, row_bytes_);
    writer.finish(is_signed_);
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
      const int64_t end = std::min(rows.end, (line + 1) * width.output);
      while (row < end) {
        const WindowAxis::Taps x = width.taps_at(row - (line * width.output));
        const int64_t count = std::min(windows_like(x), end - row);
        RowWriter writer(buffer + ((row - rows.begin) * stride), stride, count, words,
                         width.stride * width.input_stride * element_bytes_);
        write_window(writer, image, z, y, x);
        writer.finish(is_signed_);
        row += count;
      }
    }
    return {buffer, stride};
  }

 private:
  // How many windows of a line, from this one on, differ only in where they start.
  int64_t windows_like(WindowAxis::Taps x) const {
    const WindowAxis& width = axes_[2];
    if (x.count() < width.kernel) return 1;
    const int64_t last_tap = x.position + ((width.kernel - 1) * width.dilation);
    return ceil_div(width.input - last_tap, width.stride);
  }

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
