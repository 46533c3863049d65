#include <algorithm>

#include "kernels/simd/tiles.hpp"

#define TENON_UNUSED_TARGETS HWY_AVX3_DL
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/tile_transfers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// The rows of a tile that is loaded into have room for whole vectors.
template <class C>
void load(const Tile& tile, const Block& block, Extent extent) {
  using Raw = C::Raw;
  const int64_t stride = block.column_stride;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const Raw* from = static_cast<const Raw*>(block.base) + block.offset + (row * block.row_stride);
    float* to = tile.row(row);
    int64_t column = 0;
    if (stride == 0) {
      const Vec value = C::decode(hn::Set(Lanes<Raw>(), *from));
      for (; column < extent.columns; column += lanes) hn::StoreU(value, floats, to + column);
    } else if (stride == 1) {
      for (; column + lanes <= extent.columns; column += lanes)
        hn::StoreU(load_as<C>(from + column), floats, to + column);
      if (column < extent.columns)
        hn::StoreU(load_as<C>(from + column, extent.columns - column), floats, to + column);
    } else {
      // Gathered to the back of the row first: a vector load straight after scalar stores stalls.
      const int64_t padded = (extent.columns + lanes - 1) / lanes * lanes;
      Raw* gathered = reinterpret_cast<Raw*>(to + padded) - padded;
      for (int64_t i = 0; i < extent.columns; ++i)
        hwy::CopyBytes<sizeof(Raw)>(from + (i * stride), gathered + i);
      for (; column < extent.columns && !std::is_same_v<Raw, float>; column += lanes)
        hn::StoreU(load_as<C>(gathered + column), floats, to + column);
    }
  }
}

template <class C>
void store(const Tile& tile, const Block& block, Extent extent) {
  using Raw = C::Raw;
  const Lanes<Raw> raw;
  const int64_t stride = block.column_stride;
  const int64_t step = tile.step;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* from = tile.row(row);
    Raw* to = static_cast<Raw*>(block.base) + block.offset + (row * block.row_stride);
    int64_t column = 0;
    for (; column + lanes <= extent.columns && stride == 1; column += lanes)
      hn::StoreU(C::encode(hn::LoadU(floats, from + (column * step))), raw, to + column);
    for (; column < extent.columns; column += lanes) {
      const int64_t count = std::min(lanes, extent.columns - column);
      const auto encoded = C::encode(hn::LoadN(floats, from + (column * step), count));
      if (stride == 1) {
        hn::StoreN(encoded, raw, to + column, count);
        continue;
      }
      std::array<Raw, lanes> scattered;
      hn::StoreU(encoded, raw, scattered.data());
      for (int64_t i = 0; i < count; ++i) to[(column + i) * stride] = scattered[i];
    }
  }
}

void offsets(const Tile& tile, const Block& block, Extent extent) {
  const Vec stride = splat(static_cast<float>(block.column_stride));
  for (int64_t row = 0; row < extent.rows; ++row) {
    const Vec first = splat(static_cast<float>(block.offset + (row * block.row_stride)));
    for (int64_t column = 0; column < extent.columns; column += lanes)
      hn::StoreU(hn::MulAdd(hn::Iota(floats, column), stride, first), floats,
                 tile.row(row) + column);
  }
}

template <DataType... types>
TileTransfer among(DataType type, bool loads) {
  TileTransfer found = nullptr;
  ((found = type != types ? found : loads ? load<Codec<types>> : store<Codec<types>>), ...);
  return found;
}

}  // namespace

TileTransfer find_transfer(DataType type, bool loads) {
  using enum DataType;
  return among<f32, bf16, f16, f8_e4m3, f8_e5m2, s32, s8, u8, boolean>(type, loads);
}

TileTransfer find_offsets() { return offsets; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

TileTransfer load_function(Isa isa, DataType type) {
  return TENON_BUILD_FOR(isa, find_transfer)(type, true);
}
TileTransfer store_function(Isa isa, DataType type) {
  return TENON_BUILD_FOR(isa, find_transfer)(type, false);
}
TileTransfer offsets_function(Isa isa) { return TENON_BUILD_FOR(isa, find_offsets)(); }

}  // namespace tenon::kernels::simd
#endif
