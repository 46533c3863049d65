#include "kernels/simd/matrix/right_panels.hpp"

#include <cstring>
#include <utility>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/matrix/panels.hpp"

namespace tenon::kernels::simd {
namespace {

// Each panel is its rows of words. Before them, for bytes, is one row of sums to start from.
struct PanelLayout {
  PanelLayout(const Weights& weights, const Gemm& gemm)
      : element_bytes(bits_of(weights.layout.type) / 8),
        batch(slice(weights.layout.shape, 0, -1 - weights.depth_axes)),
        depth(element_count(slice(weights.layout.shape, rank_of(batch), -1))),
        columns(weights.layout.shape.back()),
        header_rows(element_bytes == 1 ? 1 : 0),
        rows(header_rows + ceil_div(depth * element_bytes, word_bytes)),
        padded_columns(round_up(columns, gemm.lanes)),
        panel_width(gemm.panel_width) {}

  int64_t width_of(int64_t panel) const {
    return std::min(panel_width, padded_columns - (panel * panel_width));
  }
  int64_t start_of(int64_t matrix, int64_t panel) const {
    return ((matrix * padded_columns) + (panel * panel_width)) * rows * word_bytes;
  }

  int64_t element_bytes;
  Dims batch;
  int64_t depth;
  int64_t columns;
  int64_t header_rows;
  int64_t rows;
  int64_t padded_columns;
  int64_t panel_width;
};

class PackKernel final : public Kernel {
 public:
  PackKernel(const Weights& weights, const PanelLayout& layout, const Target& target)
      : weights_(weights), layout_(layout), pack_(panel_packer(target.isa)) {
    traits_.implementation = cat("simd:panels:", target.isa);
    const Layout& given = weights.layout;
    depth_shape_ = slice(given.shape, rank_of(layout.batch), -1);
    depth_strides_ = slice(given.strides, rank_of(layout.batch), -1);
    if (const auto even = reshaped_strides(depth_shape_, depth_strides_, {layout.depth}))
      depth_stride_ = even->front();
    else
      reserve_scratch(gathered_bytes() * target.threads);
  }

  void run(const Arguments& arguments) const override {
    const int64_t panels = ceil_div(layout_.columns, layout_.panel_width);
    const int threads =
        worth_threads(static_cast<double>(weights_.layout.elements())) ? arguments.threads : 1;
    parallel_for(threads, element_count(layout_.batch) * panels, [&](int64_t task, int thread) {
      const int64_t panel = task % panels;
      const int64_t column = panel * layout_.panel_width;
      const int64_t columns = std::min(layout_.panel_width, layout_.columns - column);
      const Dims& strides = weights_.layout.strides;
      const int64_t offset =
          offset_of(task / panels, layout_.batch, strides) + (column * strides.back());
      MatrixView from{arguments.input<std::byte>(0) + (offset * layout_.element_bytes),
                      layout_.element_bytes, depth_stride_.value_or(0), strides.back()};
      if (!depth_stride_)
        from = gather(from, columns, arguments.scratchpad + (thread * gathered_bytes()));
      std::byte* to = arguments.output<std::byte>() + layout_.start_of(task / panels, panel);
      const int64_t width = layout_.width_of(panel);
      pack_(from, layout_.depth, columns, to + (layout_.header_rows * width * word_bytes), width);
      if (layout_.header_rows > 0) write_starts(to, width);
    });
  }

 private:
  int64_t gathered_bytes() const {
    return layout_.depth * layout_.panel_width * layout_.element_bytes;
  }

  // Where the depth has several axes that no one stride can walk.
  MatrixView gather(const MatrixView& from, int64_t columns, std::byte* to) const {
    const auto copy = [&]<class Element>(Element* gathered) {
      for (int64_t row = 0; row < layout_.depth; ++row) {
        const std::byte* source =
            from.data + (offset_of(row, depth_shape_, depth_strides_) * sizeof(Element));
        for (int64_t column = 0; column < columns; ++column)
          std::memcpy(gathered++, source + (column * from.column_stride * sizeof(Element)),
                      sizeof(Element));
      }
    };
    if (from.element_bytes == 4)
      copy(reinterpret_cast<uint32_t*>(to));
    else if (from.element_bytes == 2)
      copy(reinterpret_cast<uint16_t*>(to));
    else
      copy(to);
    return {to, from.element_bytes, columns, 1};
  }

  // The sum of (x - zero) w is the sum of x w, less zero times the sum of w.
  void write_starts(std::byte* panel, int64_t width) const {
    auto* starts = reinterpret_cast<uint32_t*>(panel);
    std::fill_n(starts, width, 0);
    for (int64_t row = 1; row < layout_.rows && weights_.zero_point != 0; ++row) {
      const auto* words = reinterpret_cast<const int32_t*>(panel) + (row * width);
#pragma omp simd
      for (int64_t i = 0; i < width; ++i)
        starts[i] += ((words[i] << 24) >> 24) + ((words[i] << 16) >> 24) + ((words[i] << 8) >> 24) +
                     (words[i] >> 24);
    }
    for (int64_t i = 0; i < width; ++i) starts[i] *= -weights_.zero_point;
  }

  Weights weights_;
  PanelLayout layout_;
  PanelPacker pack_;
  Dims depth_shape_;
  Dims depth_strides_;
  std::optional<int64_t> depth_stride_;
};

class PackedPanels final : public RightPanels {
 public:
  PackedPanels(const Weights& weights, const Gemm& gemm, const Target& target)
      : layout_(weights, gemm),
        packing_{1,
                 cat("panels of ", gemm.panel_width, " from ", layout_.batch, " x ", layout_.depth,
                     " x ", layout_.columns, ", zero ", weights.zero_point),
                 static_cast<size_t>(layout_.start_of(element_count(layout_.batch), 0)),
                 std::make_shared<PackKernel>(weights, layout_, target)} {}

  std::vector<Packing> packings() const override { return {packing_}; }
  bool copies() const override { return false; }

  Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
              std::byte* /*buffer*/) const override {
    const std::byte* start = arguments.input<std::byte>(1) + layout_.start_of(matrix, panel);
    const int64_t stride = layout_.width_of(panel) * word_bytes;
    return {{start + ((layout_.header_rows + words.begin) * stride), stride},
            layout_.header_rows > 0 && words.begin == 0 ? reinterpret_cast<const int32_t*>(start)
                                                        : nullptr};
  }

  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range words) const override {
    const Words rows = fetch(arguments, matrix, panel, words, nullptr).words;
    return {rows.data, static_cast<size_t>(rows.stride * words.size())};
  }

 private:
  PanelLayout layout_;
  Packing packing_;
};

class StreamedPanels final : public RightPanels {
 public:
  StreamedPanels(const Layout& matrices, const Gemm& gemm, const Target& target, bool prefetched)
      : layout_({matrices}, gemm),
        strides_(matrices.strides),
        pack_(panel_packer(target.isa)),
        prefetched_(prefetched),
        // Rows of f32 are words already, if they are whole vectors and close enough to prefetch.
        in_place_(layout_.element_bytes == word_bytes && strides_.back() == 1 &&
                  layout_.columns == layout_.padded_columns &&
                  strides_.end()[-2] <= 2 * (prefetched ? gemm.panel_width : layout_.columns)) {}

  std::vector<Packing> packings() const override { return {}; }
  bool copies() const override { return !in_place_; }

  Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
              std::byte* buffer) const override {
    const auto [from, depth, columns] = part_of(arguments, matrix, panel, words);
    if (in_place_) return {{from.data, from.depth_stride * word_bytes}};
    pack_(from, depth, columns, buffer, layout_.width_of(panel));
    return {{buffer, layout_.width_of(panel) * word_bytes}};
  }

  // Nothing, if the elements lie too far apart to fetch all that is between them.
  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range words) const override {
    const auto [from, depth, columns] = part_of(arguments, matrix, panel, words);
    const int64_t span =
        ((depth - 1) * from.depth_stride) + ((columns - 1) * from.column_stride) + 1;
    return {from.data,
            static_cast<size_t>(span <= 4 * depth * columns ? span * from.element_bytes : 0)};
  }

  Upcoming upcoming(const Arguments& arguments, int64_t matrix, int64_t panel,
                    Range words) const override {
    const auto [from, depth, columns] = part_of(arguments, matrix, panel, words);
    const auto runs_of = [&](int64_t length, int64_t runs, int64_t stride) -> Upcoming {
      if (stride == length) length *= std::exchange(runs, 1);
      return {{from.data, static_cast<size_t>(length * from.element_bytes)},
              runs,
              stride * from.element_bytes};
    };
    if (from.depth_stride == 1) return runs_of(depth, columns, from.column_stride);
    return from.column_stride == 1 ? runs_of(columns, depth, from.depth_stride) : Upcoming();
  }

 private:
  struct Part {
    MatrixView from;
    int64_t depth;
    int64_t columns;
  };

  Part part_of(const Arguments& arguments, int64_t matrix, int64_t panel, Range words) const {
    const int64_t per_word = word_bytes / layout_.element_bytes;
    const int64_t column = panel * layout_.panel_width;
    const int64_t offset = offset_of(matrix, layout_.batch, strides_) +
                           (words.begin * per_word * strides_.end()[-2]) +
                           (column * strides_.back());
    return {{arguments.input<std::byte>(1) + (offset * layout_.element_bytes),
             layout_.element_bytes, strides_.end()[-2], strides_.back(), prefetched_},
            std::min(words.end * per_word, layout_.depth) - (words.begin * per_word),
            std::min(layout_.panel_width, layout_.columns - column)};
  }

  PanelLayout layout_;
  Dims strides_;
  PanelPacker pack_;
  bool prefetched_;
  bool in_place_;
};

}  // namespace

std::unique_ptr<RightPanels> streamed_panels(const Layout& matrices, const Gemm& gemm,
                                             const Target& target, bool prefetched) {
  return std::make_unique<StreamedPanels>(matrices, gemm, target, prefetched);
}

std::unique_ptr<RightPanels> packed_panels(const Weights& weights, const Gemm& gemm,
                                           const Target& target) {
  return std::make_unique<PackedPanels>(weights, gemm, target);
}

}  // namespace tenon::kernels::simd
