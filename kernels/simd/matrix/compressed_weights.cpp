#include "kernels/simd/matrix/compressed_weights.hpp"

#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"

namespace tenon::kernels::simd {
namespace {

using enum DataType;

constexpr size_t codes_input = 1;
constexpr size_t scales_input = 2;
constexpr size_t zeros_input = 3;
constexpr int64_t widest_panel = 4 * widest;

// The extent of the scales or zeros on an axis that is counted from the end.
int64_t groups_on(const Problem& problem, int64_t axis) {
  const auto extent = [&](size_t input) {
    return with_rank(problem.inputs[input].shape, 2).end()[axis];
  };
  return std::max(extent(scales_input), extent(zeros_input));
}

// Lays one input out in panels: the codes in words, or else a row of scales or zeros for each
// group.
class PackKernel final : public Kernel {
 public:
  PackKernel(const Problem& problem, size_t input, const CompressedWeights& weights, DataType type)
      : weights_(weights),
        strides_(broadcast_strides(problem.inputs[input].shape, problem.inputs[input].strides,
                                   max_rank)),
        depth_(problem.inputs[codes_input].shape.end()[-2]),
        columns_(problem.outputs[0].shape.back()),
        rows_(weights.groups * (input == codes_input ? weights.group_words : 1)),
        load_(load_function(problem.target.isa, problem.inputs[input].type)),
        store_(input == codes_input ? nullptr : store_function(problem.target.isa, type)) {
    traits_.implementation = cat("simd:compressed_panels:", problem.target.isa);
  }

  int64_t elements() const { return weights_.panels * rows_ * weights_.width; }

  void run(const Arguments& arguments) const override {
    const int64_t width = weights_.width;
    const int64_t per_row = store_ == nullptr ? weights_.codes_per_word() : 1;
    // Row by row across all the panels, so that each cache line of the input is fetched once.
    parallel_for(arguments.threads, rows_, [&](int64_t row, int /*thread*/) {
      for (int64_t panel = 0; panel < weights_.panels; ++panel) {
        std::array<float, 8 * widest_panel> values{};
        const Tile tile{values.data(), width};
        load_(tile,
              {arguments.inputs[0],
               (row * per_row * strides_.end()[-2]) + (panel * width * strides_.back()),
               strides_.end()[-2], strides_.back()},
              {std::min(per_row, depth_ - (row * per_row)),
               std::min(width, columns_ - (panel * width))});
        const int64_t offset = ((panel * rows_) + row) * width;
        if (store_ != nullptr)
          store_(tile, {arguments.outputs[0], offset, 0, 1}, {1, width});
        else
          write_words(tile, arguments.output<uint32_t>() + offset);
      }
    });
  }

 private:
  void write_words(const Tile& codes, uint32_t* words) const {
    std::fill_n(words, weights_.width, 0);
    for (int place = 0; place < weights_.codes_per_word(); ++place) {
      const float* row = codes.row(place);
      const int shift = place * weights_.bits;
      const float offset = weights_.code_offset;
#pragma omp simd
      for (int64_t i = 0; i < weights_.width; ++i)
        words[i] |= static_cast<uint32_t>(static_cast<int32_t>(row[i] + offset)) << shift;
    }
  }

  CompressedWeights weights_;
  Dims strides_;
  int64_t depth_;
  int64_t columns_;
  int64_t rows_;
  TileTransfer load_;
  TileTransfer store_;
};

class ExpandedPanels final : public RightPanels {
 public:
  ExpandedPanels(const Problem& problem, const Gemm& gemm)
      : weights_(problem, gemm.panel_width),
        packings_(weights_.packings(problem)),
        expand_(panel_expander(problem.target.isa, weights_.bits)) {}

  std::vector<Packing> packings() const override { return packings_; }
  bool copies() const override { return true; }

  Panel fetch(const Arguments& arguments, int64_t /*matrix*/, int64_t panel, Range rows,
              std::byte* buffer) const override {
    expand_(weights_.panel(arguments, panel), rows.begin, rows.end,
            reinterpret_cast<float*>(buffer));
    return {{buffer, weights_.width * word_bytes}};
  }

  std::span<const std::byte> source(const Arguments& arguments, int64_t /*matrix*/, int64_t panel,
                                    Range rows) const override {
    const auto words = [&](int64_t count) {
      return ceil_div(count, weights_.codes_per_word()) * weights_.width;
    };
    return std::as_bytes(
        std::span(weights_.panel(arguments, panel).words + words(rows.begin), words(rows.size())));
  }

 private:
  CompressedWeights weights_;
  std::vector<Packing> packings_;
  PanelExpander expand_;
};

class DequantizedPanels final : public RightPanels {
 public:
  DequantizedPanels(const Problem& problem, const Gemm& gemm)
      : shape_(problem.inputs[codes_input].shape), width_(gemm.panel_width) {
    const Isa isa = problem.target.isa;
    for (const size_t input : {codes_input, zeros_input, scales_input}) {
      const Layout& given = problem.inputs[input];
      Dims sizes = with_rank(given.shape, rank_of(shape_));
      std::ranges::transform(shape_, sizes, sizes.begin(), std::divides());
      parts_.push_back({input, broadcast_strides(given.shape, given.strides, rank_of(shape_)),
                        sizes, load_function(isa, given.type),
                        pointwise_function(isa, input == zeros_input ? ir::Fn::sub : ir::Fn::mul)});
    }
  }

  std::vector<Packing> packings() const override { return {}; }
  bool copies() const override { return true; }
  std::span<const std::byte> source(const Arguments& /*arguments*/, int64_t /*matrix*/,
                                    int64_t /*panel*/, Range /*rows*/) const override {
    return {};
  }

  Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range rows,
              std::byte* buffer) const override {
    const Range columns{panel * width_, std::min((panel + 1) * width_, shape_.back())};
    const Tile weights{reinterpret_cast<float*>(buffer), width_};
    parts_[0].load(weights, block_of(arguments, parts_[0], matrix, rows.begin, columns.begin),
                   {rows.size(), columns.size()});
    for (const Part& part : std::span(parts_).subspan(1)) {
      // Piece by piece, such that within one the parameter either varies with each row or not at
      // all, and likewise with each column.
      for (Range down = next_run(part, -2, rows.begin, rows.end); down.size() > 0;
           down = next_run(part, -2, down.end, rows.end)) {
        for (Range across = next_run(part, -1, columns.begin, columns.end); across.size() > 0;
             across = next_run(part, -1, across.end, columns.end))
          apply(part, block_of(arguments, part, matrix, down.begin, across.begin),
                {weights.row(down.begin - rows.begin) + across.begin - columns.begin, width_},
                {down.size(), across.size()});
      }
    }
    return {{buffer, width_ * word_bytes}};
  }

 private:
  static constexpr int64_t most_rows = 32;

  struct Part {
    size_t input;
    Dims strides;
    Dims sizes;  // The codes that one element serves, on each axis.
    TileTransfer load;
    TileFunction combine;
  };

  static Range next_run(const Part& part, int64_t axis, int64_t begin, int64_t end) {
    const int64_t size = part.sizes.end()[axis];
    return {begin, std::min(end, size > 1 ? ((begin / size) + 1) * size
                                          : begin + (axis == -2 ? most_rows : widest_panel))};
  }

  Block block_of(const Arguments& arguments, const Part& part, int64_t matrix, int64_t row,
                 int64_t column) const {
    const auto step = [&](int64_t axis) {
      return part.sizes.end()[axis] > 1 ? 0 : part.strides.end()[axis];
    };
    int64_t offset = (row / part.sizes.end()[-2] * part.strides.end()[-2]) +
                     (column / part.sizes.back() * part.strides.back());
    for (size_t axis = shape_.size() - 2; matrix != 0; matrix /= shape_[axis]) {
      --axis;
      offset += matrix % shape_[axis] / part.sizes[axis] * part.strides[axis];
    }
    return {arguments.inputs[part.input], offset, step(-2), step(-1)};
  }

  static void apply(const Part& part, const Block& block, const Tile& weights, Extent extent) {
    alignas(64) std::array<float, most_rows * widest_panel> values;
    const bool by_row = block.row_stride != 0;
    const bool by_column = block.column_stride != 0;
    const Tile parameter{values.data(), by_row ? widest_panel : 0, by_column ? 1 : 0};
    part.load(parameter, block, {by_row ? extent.rows : 1, by_column ? extent.columns : widest});
    part.combine(std::array{weights, weights, parameter}.data(), extent);
  }

  Dims shape_;
  int64_t width_;
  std::vector<Part> parts_;
};

}  // namespace

std::string CompressedWeights::refusal(const Problem& problem) {
  const Layout& codes = problem.inputs[codes_input];
  if (!problem.constant[codes_input]) return "its weights would be packed on each call";
  if (element_count(slice(codes.shape, 0, -2)) != 1) return "it has a batch of weights";
  if (groups_on(problem, -1) != 1 && groups_on(problem, -1) != codes.shape.back())
    return "it has groups of columns";
  const int64_t groups = groups_on(problem, -2);
  return groups == 1 || codes.shape.end()[-2] / groups * bits_of(codes.type) % 32 == 0
             ? ""
             : "its groups end inside a word";
}

CompressedWeights::CompressedWeights(const Problem& problem, int64_t panel_width)
    : bits(bits_of(problem.inputs[codes_input].type)),
      width(panel_width),
      panels(ceil_div(problem.outputs[0].shape.back(), width)),
      groups(groups_on(problem, -2)),
      group_words(ceil_div(problem.inputs[codes_input].shape.end()[-2] / groups, codes_per_word())),
      half_zeros(bits_of(problem.inputs[zeros_input].type) <= 8),
      code_offset(problem.inputs[codes_input].type == s4   ? 8
                  : problem.inputs[codes_input].type == s8 ? 128
                                                           : 0) {}

std::vector<Packing> CompressedWeights::packings(const Problem& problem) const {
  const auto packing = [&](size_t input, DataType type) {
    auto packer = std::make_shared<PackKernel>(problem, input, *this, type);
    const size_t bytes = bytes_of(type, packer->elements());
    // One scale may serve products of any width, and fills only their own columns.
    return Packing{input,
                   cat(problem.outputs[0].shape.back(), " columns in panels of ", width, " ", type,
                       " for ", groups, " groups"),
                   bytes, std::move(packer)};
  };
  return {packing(codes_input, s32), packing(scales_input, f32),
          packing(zeros_input, half_zeros ? f16 : f32)};
}

CompressedPanel CompressedWeights::panel(const Arguments& arguments, int64_t index) const {
  const int64_t parameters = index * groups * width;
  return {arguments.input<uint32_t>(codes_input) + (parameters * group_words),
          arguments.input<float>(scales_input) + parameters,
          arguments.input<std::byte>(zeros_input) + (parameters * (half_zeros ? 2 : 4)),
          half_zeros,
          code_offset,
          group_words,
          groups};
}

std::unique_ptr<RightPanels> expanded_panels(const Problem& problem, const Gemm& gemm) {
  return std::make_unique<ExpandedPanels>(problem, gemm);
}
std::unique_ptr<RightPanels> dequantized_panels(const Problem& problem, const Gemm& gemm) {
  return std::make_unique<DequantizedPanels>(problem, gemm);
}

}  // namespace tenon::kernels::simd
