#include <bit>
#include <cstring>

#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiling.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// Sixteen bytes from each of several places, as the blocks of one vector.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* from, int64_t distance) {
  if constexpr (D().MaxBytes() == 16) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + (half.MaxBlocks() * distance), distance),
                       load_blocks(half, from, distance));
  }
}

// Shuffles are cheap within 16-byte blocks, so each block transposes a square of its own, and the
// loads put the squares side by side. Returns the columns done.
template <class D, class T = hn::TFromD<D>>
int64_t transpose_columns(D d, T* to, int64_t to_stride, const T* from, int64_t from_stride,
                          Extent extent) {
  constexpr int side = 16 / sizeof(T);
  constexpr int64_t width = hn::MaxLanes(D());
  int64_t column = 0;
  for (; column + width <= extent.columns; column += width) {
    for (int64_t next = 0; next < extent.rows; next += side) {
      const int64_t row =
          std::min(next, extent.rows - side);  // The last square overlaps the one before.
      std::array<hn::Vec<D>, side> square;
      unrolled<side>([&](auto i) TENON_VECTOR_LAMBDA {
        square[i] = load_blocks(d, from + ((column + i) * from_stride) + row, side * from_stride);
      });
      unrolled<std::countr_zero(unsigned{side})>([&](auto /*round*/) TENON_VECTOR_LAMBDA {
        const auto before = square;
        unrolled<side / 2>([&](auto i) TENON_VECTOR_LAMBDA {
          square[2 * i] = hn::InterleaveLower(d, before[i], before[i + (side / 2)]);
          square[(2 * i) + 1] = hn::InterleaveUpper(d, before[i], before[i + (side / 2)]);
        });
      });
      unrolled<side>([&](auto i) TENON_VECTOR_LAMBDA {
        hn::StoreU(square[i], d, to + ((row + i) * to_stride) + column);
      });
    }
  }
  if constexpr (width > side)
    column +=
        transpose_columns(hn::Half<D>(), to + column, to_stride, from + (column * from_stride),
                          from_stride, {extent.rows, extent.columns - column});
  return column;
}

template <class T>
void transpose(const Block& to, const Block& from, Extent extent) {
  T* target = static_cast<T*>(to.base) + to.offset;
  const T* source = static_cast<const T*>(from.base) + from.offset;
  const bool tall = extent.rows * sizeof(T) >= 16;
  const int64_t done = tall ? transpose_columns(hn::CappedTag<T, 64 / sizeof(T)>(), target,
                                                to.row_stride, source, from.column_stride, extent)
                            : 0;
  for (int64_t column = done; column < extent.columns; ++column)
    for (int64_t row = 0; row < extent.rows; ++row)
      std::memcpy(target + (row * to.row_stride) + column,
                  source + (column * from.column_stride) + row, sizeof(T));
}

}  // namespace

auto find_transpose(int bits) -> void (*)(const Block&, const Block&, Extent) {
  return bits == 8 ? transpose<uint8_t> : transpose<uint16_t>;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

// For narrow elements, which oneDNN transposes several times slower than f32.
class TransposeKernel final : public Kernel {
 public:
  TransposeKernel(const Problem& problem, Nest nest, int bits)
      : nest_(std::move(nest)),
        // Few lines are read side by side, each for long enough to be prefetched.
        tiling_(nest_,
                Extent{std::min<int64_t>(nest_.rows(), nest_.rows() <= 256 ? 256 : 8192 / bits),
                       std::min<int64_t>(nest_.columns(), nest_.rows() <= 256 ? 2048 / bits : 64)}),
        transpose_(TENON_BUILD_FOR(problem.target.isa, find_transpose)(bits)),
        threads_(tiling_.threads_for(1, problem.target.threads)) {
    traits_.implementation = cat("simd:transpose:", problem.target.isa);
  }

  void run(const Arguments& arguments) const override {
    tiling_.for_each(std::min(threads_, arguments.threads),
                     [&](const Corner& corner, Extent extent, int /*thread*/) {
                       transpose_(nest_.block(nest_.streams[0], arguments, corner),
                                  nest_.block(nest_.streams[1], arguments, corner), extent);
                     });
  }

 private:
  Nest nest_;
  Tiling tiling_;
  void (*transpose_)(const Block&, const Block&, Extent);
  int threads_;
};

}  // namespace

Offer transpose(const Problem& problem) {
  if (problem.as<ir::Eltwise>().steps != ir::copy_op().steps ||
      problem.inputs[0].type != problem.outputs[0].type)
    return refuse("it is not a plain copy");
  const int bits = bits_of(problem.inputs[0].type);
  Nest nest = eltwise_nest(problem);
  if ((bits != 8 && bits != 16) || !nest.transposes() || nest.streams[0].column_stride() != 1)
    return refuse("it does not transpose elements of 1 or 2 bytes");
  if (std::min(nest.rows(), nest.columns()) * bits < 128)
    return refuse("an axis is shorter than 16 bytes");
  return offer<TransposeKernel>(problem, std::move(nest), bits);
}

}  // namespace tenon::kernels::simd
#endif
