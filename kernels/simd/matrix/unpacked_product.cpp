#include "kernels/simd/matrix/unpacked_product.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/unpacked_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

constexpr int most_rows = 4;
constexpr int line_bytes = 64;
// A strip is a contiguous row or column of the right side. Memory is asked for this many ahead.
constexpr int64_t strips_ahead = 16;

template <int bytes>
HWY_INLINE void prefetch(const void* from) {
  unrolled<(bytes + line_bytes - 1) / line_bytes>([&](auto line) TENON_VECTOR_LAMBDA {
    __builtin_prefetch(static_cast<const std::byte*>(from) + (line * line_bytes));
  });
}

// Where the depth is contiguous, each result is a dot product. Four columns go together.

constexpr int quad = 4;
constexpr hn::FixedTag<float, quad> quads;

template <class Tag>
HWY_INLINE auto sum_of_quads(Tag /*tag*/, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) == quad) {
    return x;
  } else {
    const hn::Half<Tag> half;
    return sum_of_quads(half, hn::LowerHalf(half, x) + hn::UpperHalf(half, x));
  }
}

HWY_INLINE auto totals_of(Vec a, Vec b, Vec c, Vec d) {
  const auto fold = [](Vec x, Vec y) TENON_VECTOR_LAMBDA {
    return hn::InterleaveLower(floats, x, y) + hn::InterleaveUpper(floats, x, y);
  };
  return sum_of_quads(floats, fold(fold(a, c), fold(b, d)));
}

// Each step prefetches `share` vectors of elements, from `ahead` on.
template <class C, int rows, int share>
HWY_INLINE void dot_quad(const UnpackedProduct& product, int64_t row, int64_t column,
                         const std::array<const typename C::Raw*, quad>& right,
                         const typename C::Raw* ahead) {
  std::array<Vec, size_t{rows} * quad> sums;
  unrolled<rows * quad>([&](auto i) TENON_VECTOR_LAMBDA { sums[i] = hn::Zero(floats); });
  const auto step = [&](int64_t at, auto... count) TENON_VECTOR_LAMBDA {
    std::array<Vec, rows> left;
    unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
      left[i] = load_as<Codec<DataType::f32>>(product.left.row(row + i) + at, count...);
    });
    unrolled<quad>([&](auto j) TENON_VECTOR_LAMBDA {
      const Vec values = load_as<C>(right[j] + at, count...);
      unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
        sums[(i * quad) + j] = hn::MulAdd(left[i], values, sums[(i * quad) + j]);
      });
    });
  };
  int64_t at = 0;
  for (; at + lanes <= product.depth; at += lanes) {
    prefetch<share * lanes * sizeof(*ahead)>(ahead + (at * share));
    step(at);
  }
  if (at < product.depth) [[unlikely]]
    step(at, product.depth - at);
  unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
    float* to = product.result.row(row + i) + column;
    const auto totals =
        totals_of(sums[i * quad], sums[(i * quad) + 1], sums[(i * quad) + 2], sums[(i * quad) + 3]);
    hn::StoreU(product.adds ? totals + hn::LoadU(quads, to) : totals, quads, to);
  });
}

template <class C, int rows>
struct Dots {
  using Raw = C::Raw;

  static void multiply(const UnpackedProduct& given) {
    const UnpackedProduct product = given;  // A copy, which no store can alias.
    const auto* matrix = reinterpret_cast<const Raw*>(product.right);
    const bool dense = product.stride == product.depth;
    for (int64_t column = 0; column < product.extent.columns; column += quad) {
      std::array<const Raw*, quad> right;
      unrolled<quad>([&](auto j) TENON_VECTOR_LAMBDA {
        right[j] = matrix + (std::min(column + j, product.extent.columns - 1) * product.stride);
      });
      const Raw* ahead = right[0] + (strips_ahead * product.stride);
      for (int64_t at = 0; !dense && at < product.depth; at += line_bytes / sizeof(Raw))
        unrolled<quad>([&](auto j) TENON_VECTOR_LAMBDA {
          prefetch<line_bytes>(ahead + (j * product.stride) + at);
        });
      if (!dense) ahead = matrix;
      if constexpr ((rows + 1) * quad <= HWY_REGISTERS) {
        dot_quad<C, rows, quad>(product, 0, column, right, ahead);
      } else {
        dot_quad<C, rows / 2, quad / 2>(product, 0, column, right, ahead);
        dot_quad<C, rows / 2, quad / 2>(product, rows / 2, column, right,
                                        ahead + (quad / 2 * product.depth));
      }
    }
  }
};

// Where the columns are contiguous, each row of results is a weighted sum of rows. The matrix is
// taken in bands, which stay in the L1 cache while blocks of sums cross them.
template <class C, int rows>
struct WeightedSums {
  using Raw = C::Raw;
  static constexpr int widest_block = rows == 1 ? 8 : rows == 2 || HWY_REGISTERS >= 32 ? 4 : 2;

  static void multiply(const UnpackedProduct& given) {
    const UnpackedProduct product = given;
    for (int64_t first = 0; first < product.depth; first += strips_ahead)
      cross_band<widest_block>(product, first, 0);
  }

  template <int vectors>
  static HWY_INLINE void cross_band(const UnpackedProduct& product, int64_t first, int64_t column) {
    for (; column + (vectors * lanes) <= product.extent.columns; column += vectors * lanes)
      add_block<vectors>(product, first, column);
    if constexpr (vectors > 1)
      cross_band<vectors / 2>(product, first, column);
    else if (column < product.extent.columns)
      add_block<1>(product, first, column, product.extent.columns - column);
  }

  template <int vectors, class... Count>
  static HWY_INLINE void add_block(const UnpackedProduct& product, int64_t first, int64_t column,
                                   Count... count) {
    const auto result = [&](int i) {
      return product.result.row(i / vectors) + column + (i % vectors * lanes);
    };
    std::array<Vec, size_t{rows} * vectors> sums;
    unrolled<rows * vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      sums[i] = product.adds || first > 0 ? hn::LoadU(floats, result(i)) : hn::Zero(floats);
    });
    const Raw* band = reinterpret_cast<const Raw*>(product.right) + (first * product.stride);
    // Memory is fastest when asked in order of address, which a band without gaps allows.
    const bool dense = product.stride == product.extent.columns;
    const Raw* ahead =
        band + (strips_ahead * product.stride) + (column * (dense ? strips_ahead : 1));
    const int64_t ahead_step = dense ? vectors * lanes : product.stride;
    const Raw* right = band + column;
    const int64_t end = std::min(first + strips_ahead, product.depth);
    for (int64_t at = first; at < end; ++at, right += product.stride, ahead += ahead_step) {
      prefetch<vectors * lanes * sizeof(Raw)>(ahead);
      unrolled<vectors>([&](auto j) TENON_VECTOR_LAMBDA {
        const Vec values = load_as<C>(right + (j * lanes), count...);
        unrolled<rows>([&](auto i) TENON_VECTOR_LAMBDA {
          sums[(i * vectors) + j] =
              hn::MulAdd(splat(product.left.row(i)[at]), values, sums[(i * vectors) + j]);
        });
      });
    }
    unrolled<rows * vectors>([&](auto i)
                                 TENON_VECTOR_LAMBDA { hn::StoreU(sums[i], floats, result(i)); });
  }
};

template <template <class, int> class Method, class C>
void multiply(const UnpackedProduct& product) {
  static constexpr std::array<UnpackedFunction, most_rows> by_rows{
      Method<C, 1>::multiply, Method<C, 2>::multiply, Method<C, 3>::multiply,
      Method<C, 4>::multiply};
  UnpackedProduct part = product;
  for (int64_t row = 0; row < product.extent.rows; row += most_rows) {
    part.left.data = product.left.row(row);
    part.result.data = product.result.row(row);
    by_rows[std::min<int64_t>(most_rows, product.extent.rows - row) - 1](part);
  }
}

template <DataType type>
UnpackedFunction function_for(Contiguous axis) {
  return axis == Contiguous::depth ? multiply<Dots, Codec<type>>
                                   : multiply<WeightedSums, Codec<type>>;
}

}  // namespace

UnpackedFunction find_unpacked(DataType type, Contiguous axis) {
  if (type == DataType::f32) return function_for<DataType::f32>(axis);
  if (type == DataType::bf16) return function_for<DataType::bf16>(axis);
  return type == DataType::f16 ? function_for<DataType::f16>(axis) : nullptr;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

UnpackedFunction unpacked_function(Isa isa, DataType type, Contiguous axis) {
  return TENON_BUILD_FOR(isa, find_unpacked)(type, axis);
}

}  // namespace tenon::kernels::simd
#endif
