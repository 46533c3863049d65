#include "kernels/simd/matrix/panels.hpp"

#include <algorithm>
#include <cstring>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/panels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"
#include "kernels/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

using Unsigned = hn::RebindToUnsigned<Floats>;

// Where a panel is used only once, packing is most of the work, and has to keep memory busy.
constexpr int64_t lines_ahead = 32;

#if HWY_TARGET == HWY_AVX2
// Four words of eight columns. The loads cross the halves of the vectors, which shuffles do slowly.
HWY_INLINE void transpose_quads(const std::byte* from, int64_t column_bytes, float* to,
                                int64_t width) {
  const auto quad = [&](int column) TENON_VECTOR_LAMBDA {
    return hn::LoadU(hn::Half<Floats>(),
                     reinterpret_cast<const float*>(from + (column * column_bytes)));
  };
  std::array<Vec, 4> rows;
  unrolled<4>([&](auto i)
                  TENON_VECTOR_LAMBDA { rows[i] = hn::Combine(floats, quad(i + 4), quad(i)); });
  unrolled<2>([&](auto /*round*/) TENON_VECTOR_LAMBDA {
    rows = {hn::InterleaveLower(floats, rows[0], rows[2]),
            hn::InterleaveUpper(floats, rows[0], rows[2]),
            hn::InterleaveLower(floats, rows[1], rows[3]),
            hn::InterleaveUpper(floats, rows[1], rows[3])};
  });
  unrolled<4>([&](auto i) TENON_VECTOR_LAMBDA { hn::StoreU(rows[i], floats, to + (i * width)); });
}
#endif

// Where each column is contiguous, it already consists of words.
void transpose_words(const MatrixView& view, int64_t words, int64_t columns, float* to,
                     int64_t width) {
  const std::byte* from = view.data;
  const int64_t column_bytes = view.column_stride * view.element_bytes;
  const int64_t ahead = view.prefetched ? 256 : lines_ahead * column_bytes;
  for (int64_t column = 0; column < width; column += lanes) {
    int64_t word = 0;
#if HWY_TARGET == HWY_AVX2
    for (; column + lanes <= columns && word + 16 <= words; word += 16) {
      const std::byte* source = from + (column * column_bytes) + (word * word_bytes);
      unrolled<lanes>([&](auto i) TENON_VECTOR_LAMBDA {
        __builtin_prefetch(source + (i * column_bytes) + ahead);
      });
      for (int64_t i = 0; i < 16; i += 4)
        transpose_quads(source + (i * word_bytes), column_bytes, to + ((word + i) * width) + column,
                        width);
    }
#endif
    for (; word < words; word += lanes) {
      const int64_t count = std::min(lanes, words - word);
      Square square;
      unrolled<lanes>([&](auto i) TENON_VECTOR_LAMBDA {
        const auto* source =
            reinterpret_cast<const float*>(from + ((column + i) * column_bytes)) + word;
        __builtin_prefetch(reinterpret_cast<const std::byte*>(source) + ahead);
        square[i] = column + i >= columns ? hn::Zero(floats) : hn::LoadN(floats, source, count);
      });
      transpose(square);
      unrolled<lanes>([&](auto i) TENON_VECTOR_LAMBDA {
        if (i < count) hn::StoreU(square[i], floats, to + ((word + i) * width) + column);
      });
    }
  }
}

template <class Element>
HWY_INLINE hn::Vec<Unsigned> widened(VecOf<Element> raw) {
  if constexpr (sizeof(Element) == word_bytes)
    return raw;
  else
    return hn::PromoteTo(Unsigned(), raw);
}

template <class Element>
HWY_INLINE hn::Vec<Unsigned> load_widened(const Element* from, int64_t stride, int64_t count) {
  std::array<Element, lanes> gathered{};
  for (int64_t i = 0; i < count && stride != 1; ++i)
    hwy::CopyBytes<sizeof(Element)>(from + (i * stride), &gathered[i]);
  return widened<Element>(hn::LoadN(Lanes<Element>(), stride == 1 ? from : gathered.data(), count));
}

template <class Element>
void interleave_rows(const MatrixView& from, int64_t first, int64_t depth, int64_t columns,
                     uint32_t* to, int64_t width) {
  constexpr int per_word = word_bytes / sizeof(Element);
  const auto* elements = reinterpret_cast<const Element*>(from.data);
  const int64_t depth_stride = from.depth_stride;
  const int64_t column_stride = from.column_stride;
  for (int64_t row = first; row < depth; row += per_word) {
    int64_t column = 0;
    for (const bool whole = column_stride == 1 && row + per_word <= depth;
         whole && column + lanes <= columns; column += lanes) {
      auto words = hn::Zero(Unsigned());
      unrolled<per_word>([&](auto i) TENON_VECTOR_LAMBDA {
        words = words | hn::ShiftLeft<i * 8 * sizeof(Element)>(widened<Element>(hn::LoadU(
                            Lanes<Element>(), elements + ((row + i) * depth_stride) + column)));
      });
      __builtin_prefetch(
          elements + ((row + lines_ahead + (column / lanes % per_word)) * depth_stride) + column);
      hn::StoreU(words, Unsigned(), to + (row / per_word * width) + column);
    }
    for (; column < width; column += lanes) {
      const int64_t count = std::clamp<int64_t>(columns - column, 0, lanes);
      auto words = hn::Zero(Unsigned());
      unrolled<per_word>([&](auto i) TENON_VECTOR_LAMBDA {
        if (row + i < depth)
          words = words | hn::ShiftLeft<i * 8 * sizeof(Element)>(load_widened(
                              elements + ((row + i) * depth_stride) + (column * column_stride),
                              column_stride, count));
      });
      hn::StoreU(words, Unsigned(), to + (row / per_word * width) + column);
    }
  }
}

void pack_panel(const MatrixView& from, int64_t depth, int64_t columns, std::byte* to,
                int64_t width) {
  const int64_t per_word = word_bytes / from.element_bytes;
  const int64_t transposed =
      from.depth_stride == 1 && from.column_stride != 1 ? depth / per_word : 0;
  transpose_words(from, transposed, columns, reinterpret_cast<float*>(to), width);
  const auto interleave = per_word == 1   ? interleave_rows<uint32_t>
                          : per_word == 2 ? interleave_rows<uint16_t>
                                          : interleave_rows<uint8_t>;
  interleave(from, transposed * per_word, depth, columns, reinterpret_cast<uint32_t*>(to), width);
}

}  // namespace

PanelPacker find_panel_packer() { return pack_panel; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

PanelPacker panel_packer(Isa isa) { return TENON_BUILD_FOR(isa, find_panel_packer)(); }

}  // namespace tenon::kernels::simd
#endif
