#include "kernels/simd/attention/side.hpp"

#include <algorithm>

#include "kernels/simd/matrix/compressed_weights.hpp"
#include "kernels/simd/matrix/product.hpp"

namespace tenon::kernels::simd {
namespace {

// Panels of f32, made from narrower floats as they are fetched.
class WidenedPanels final : public RightPanels {
 public:
  WidenedPanels(const Layout& layout, const Gemm& gemm, const Target& target)
      : layout_(layout),
        batch_(slice(layout.shape, 0, -2)),
        width_(gemm.panel_width),
        originals_(streamed_panels(layout, gemm, target)),
        load_(load_function(target.isa, layout.type)) {}

  std::vector<Packing> packings() const override { return {}; }
  bool copies() const override { return true; }

  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range rows) const override {
    return originals_->source(
        arguments, matrix, panel,
        {words_in(layout_.type, rows.begin), words_in(layout_.type, rows.end)});
  }

  Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range rows,
              std::byte* buffer) const override {
    const int64_t down = layout_.strides.end()[-2];
    const int64_t across = layout_.strides.back();
    const int64_t columns = std::min(width_, layout_.shape.back() - (panel * width_));
    const int64_t offset = offset_of(matrix, batch_, layout_.strides) + (rows.begin * down) +
                           (panel * width_ * across);
    load_({reinterpret_cast<float*>(buffer), width_}, {arguments.inputs[1], offset, down, across},
          {rows.size(), columns});
    return {{buffer, width_ * word_bytes}};
  }

 private:
  Layout layout_;
  Dims batch_;
  int64_t width_;
  std::unique_ptr<RightPanels> originals_;
  TileTransfer load_;
};

}  // namespace

Side::Side(const Problem& problem, size_t input)
    : input_(input),
      layout_(problem.inputs[input]),
      batch_(slice(layout_.shape, 0, -2)),
      matrix_strides_(
          broadcast_strides(batch_, dense_strides(batch_), problem.outputs[0].rank() - 2)) {
  const int64_t down = layout_.strides.end()[-2];
  const int64_t across = layout_.strides.back();
  if (down != 1 && across != 1) return;
  unpacked_ = unpacked_function(problem.target.isa, layout_.type,
                                across == 1 ? Contiguous::columns : Contiguous::depth);
  unpacked_stride_ = across == 1 ? down : across;
}

void Side::multiply_unpacked(const Arguments& arguments, int64_t matrix, Range depth, Range columns,
                             const Tile& left, int64_t rows, const Tile& result, bool adds) const {
  const int64_t offset = offset_of(matrix, batch_, layout_.strides) +
                         (depth.begin * layout_.strides.end()[-2]) +
                         (columns.begin * layout_.strides.back());
  unpacked_({.left = left,
             .right = arguments.input<std::byte>(input_) + (offset * bits_of(layout_.type) / 8),
             .stride = unpacked_stride_,
             .depth = depth.size(),
             .extent = {rows, columns.size()},
             .result = result,
             .adds = adds});
}

void Side::use_panels(const Problem& problem, DataType type, const Gemm& gemm) {
  if (bits_of(layout_.type) <= 8) {
    const auto first = problem.inputs.begin() + static_cast<int64_t>(input_ - 1);
    panels_ = dequantized_panels(
        {ir::CompressedMatmul{}, {first, problem.inputs.end()}, problem.outputs, problem.target},
        gemm);
  } else if (layout_.type != type) {
    panels_ = std::make_unique<WidenedPanels>(layout_, gemm, problem.target);
  } else {
    panels_ = streamed_panels(layout_, gemm, problem.target);
  }
}

}  // namespace tenon::kernels::simd
