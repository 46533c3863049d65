#include "kernels/simd/pool_row.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/pool_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// The part of one window that lies inside the image.
struct Patch {
  std::array<int64_t, 3> taps;
  std::array<int64_t, 3> strides;
  float divisor;
};

// Pools `vectors` whole vectors of channels or, if that is 0, just `count` channels.
template <class C, bool average, int vectors>
HWY_INLINE void pool_channels(const typename C::Raw* corner, const Patch& patch, float* to,
                              int64_t count = 0) {
  std::array<Vec, std::max(vectors, 1)> totals;
  totals.fill(splat(average ? 0 : -infinity));
  for (int64_t z = 0; z < patch.taps[0]; ++z) {
    for (int64_t y = 0; y < patch.taps[1]; ++y) {
      const auto* from = corner + (z * patch.strides[0]) + (y * patch.strides[1]);
      for (int64_t x = 0; x < patch.taps[2]; ++x, from += patch.strides[2]) {
        HWY_UNROLL(4)
        for (size_t i = 0; i < totals.size(); ++i) {
          const Vec value = vectors == 0 ? load_as<C>(from, count) : load_as<C>(from + (i * lanes));
          totals[i] = average ? totals[i] + value : fn::max(totals[i], value);
        }
      }
    }
  }
  HWY_UNROLL(4)
  for (size_t i = 0; i < totals.size(); ++i) {
    // A reciprocal would move the ties between integers.
    constexpr bool divides = !std::is_same_v<typename C::Raw, float>;
    const Vec result = !average  ? totals[i]
                       : divides ? totals[i] / splat(patch.divisor)
                                 : totals[i] * splat(1 / patch.divisor);
    if (vectors == 0)
      hn::StoreN(result, floats, to, count);
    else
      hn::StoreU(result, floats, to + (i * lanes));
  }
}

template <class C, bool average>
void pool_row(const PoolRow& row, const Tile& results, Extent extent) {
  Patch patch{};
  std::array<int64_t, 3> offsets{};
  std::array<int64_t, 3> counted{};
  const auto move_to = [&](size_t index, int64_t place) {
    const WindowAxis& axis = row.axes[index];
    const WindowAxis::Taps taps = axis.taps_at(place);
    patch.taps[index] = taps.count();
    patch.strides[index] = axis.dilation * axis.input_stride;
    offsets[index] = taps.position * axis.input_stride;
    counted[index] = row.count_padding ? axis.padded_taps_at(place) : taps.count();
  };
  move_to(0, row.place[0]);
  move_to(1, row.place[1]);
  for (int64_t window = 0; window < extent.rows; ++window) {
    move_to(2, row.place[2] + window);
    if (average)
      patch.divisor =
          static_cast<float>(std::max<int64_t>(counted[0] * counted[1] * counted[2], 1));
    const auto* corner =
        static_cast<const C::Raw*>(row.image) + offsets[0] + offsets[1] + offsets[2];
    float* to = results.row(window);
    int64_t done = 0;
    for (; done + (4 * lanes) <= extent.columns; done += 4 * lanes)
      pool_channels<C, average, 4>(corner + done, patch, to + done);
    for (; done < extent.columns; done += lanes)
      pool_channels<C, average, 0>(corner + done, patch, to + done,
                                   std::min(lanes, extent.columns - done));
  }
}

template <DataType... types>
PoolFunction among(DataType type, bool average) {
  PoolFunction found = nullptr;
  ((found = type != types ? found
            : average     ? pool_row<Codec<types>, true>
                          : pool_row<Codec<types>, false>),
   ...);
  return found;
}

}  // namespace

PoolFunction find_pool(DataType type, bool average) {
  using enum DataType;
  return among<f32, bf16, f16, s16, s8, u8>(type, average);
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

PoolFunction pool_function(Isa isa, DataType type, bool average) {
  return TENON_BUILD_FOR(isa, find_pool)(type, average);
}

}  // namespace tenon::kernels::simd
#endif
