#include <algorithm>

#include "kernels/simd/tiles.hpp"

#define TENON_UNUSED_TARGETS HWY_AVX3_DL
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/tile_transfers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"
#include "kernels/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// Reads a tensor of whole bytes. Offsets are in elements.
template <class C>
struct Reader {
  using Raw = C::Raw;
  const Raw* base;

  explicit Reader(const void* memory) : base(static_cast<const Raw*>(memory)) {}
  HWY_INLINE Vec copies(int64_t offset) const {
    return C::decode(hn::Set(Lanes<Raw>(), base[offset]));
  }
  HWY_INLINE Vec run(int64_t offset) const { return load_as<C>(base + offset); }
  HWY_INLINE Vec run(int64_t offset, int64_t count) const {
    return load_as<C>(base + offset, count);
  }

  HWY_INLINE Vec gather(int64_t offset, int64_t stride, int64_t count) const {
    std::array<Raw, lanes> gathered{};
    for (int64_t i = 0; i < count; ++i) gathered[i] = base[offset + (i * stride)];
    return load_as<C>(gathered.data());
  }
};

template <bool is_signed>
struct NibbleReader {
  const uint8_t* base;

  explicit NibbleReader(const void* memory) : base(static_cast<const uint8_t*>(memory)) {}
  int32_t at(int64_t offset) const { return base[offset / 2] >> (offset % 2 * 4); }

  static HWY_INLINE Vec low_nibbles(hn::Vec<Ints> x) {
    return hn::ConvertTo(
        floats, is_signed ? hn::ShiftRight<28>(hn::ShiftLeft<28>(x)) : x & hn::Set(ints, 15));
  }

  HWY_INLINE Vec copies(int64_t offset) const { return low_nibbles(hn::Set(ints, at(offset))); }

  HWY_INLINE Vec run(int64_t offset, int64_t count = lanes) const {
    if (offset % 2 != 0) return gather(offset, 1, count);
    // Each byte widens to two lanes, and its high nibble is shifted into the second.
    const hn::Repartition<uint64_t, Floats> pairs;
    const hn::Rebind<uint8_t, decltype(pairs)> bytes;
    const auto wide = hn::PromoteTo(
        pairs, count == lanes ? hn::LoadU(bytes, base + (offset / 2))
                              : hn::LoadN(bytes, base + (offset / 2), (count + 1) / 2));
    return low_nibbles(hn::BitCast(ints, wide | hn::ShiftLeft<28>(wide)));
  }

  HWY_INLINE Vec gather(int64_t offset, int64_t stride, int64_t count) const {
    std::array<int32_t, lanes> gathered{};
    for (int64_t i = 0; i < count; ++i) gathered[i] = at(offset + (i * stride));
    return low_nibbles(hn::LoadU(ints, gathered.data()));
  }
};

// Writes the first `rows` rows of a square that is given column by column.
HWY_NOINLINE void store_transposed(const float* columns, const Tile& corner, int64_t rows) {
  Square square;
  unrolled<lanes>(
      [&](auto i) TENON_VECTOR_LAMBDA { square[i] = hn::LoadU(floats, columns + (i * lanes)); });
  transpose(square);
  const Tile to = corner;
  unrolled<lanes>([&](auto i) TENON_VECTOR_LAMBDA {
    if (i < rows) hn::StoreU(square[i], floats, to.row(i));
  });
}

template <class R>
void load_transposed(const Tile& tile, const Block& block, Extent extent) {
  const R reader(block.base);
  const int64_t stride = block.column_stride;
  alignas(64) std::array<float, lanes * lanes> columns{};
  for (int64_t column = 0; column < extent.columns; column += lanes) {
    for (int64_t row = 0; row < extent.rows; row += lanes) {
      const int64_t rows = std::min(lanes, extent.rows - row);
      const int64_t corner = block.offset + row + (column * stride);
      for (int64_t i = 0; i < std::min(lanes, extent.columns - column); ++i)
        hn::StoreU(rows == lanes ? reader.run(corner + (i * stride))
                                 : reader.run(corner + (i * stride), rows),
                   floats, columns.data() + (i * lanes));
      store_transposed(columns.data(), {tile.row(row) + column, tile.row_stride}, rows);
    }
  }
}

// The rows of a tile that is loaded into have room for whole vectors.
template <class R>
void load(const Tile& tile, const Block& block, Extent extent) {
  const R reader(block.base);
  const int64_t stride = block.column_stride;
  if (stride > 1 && block.row_stride == 1 && extent.rows > 2) {
    load_transposed<R>(tile, block, extent);
    return;
  }
  for (int64_t row = 0; row < extent.rows; ++row) {
    const int64_t start = block.offset + (row * block.row_stride);
    float* to = tile.row(row);
    int64_t column = 0;
    for (; stride == 1 && column + lanes <= extent.columns; column += lanes)
      hn::StoreU(reader.run(start + column), floats, to + column);
    for (; column < extent.columns; column += lanes) {
      const int64_t count = std::min(lanes, extent.columns - column);
      const int64_t offset = start + (column * stride);
      hn::StoreU(stride == 0   ? reader.copies(offset)
                 : stride == 1 ? reader.run(offset, count)
                               : reader.gather(offset, stride, count),
                 floats, to + column);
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
  ((found = type != types ? found : loads ? load<Reader<Codec<types>>> : store<Codec<types>>), ...);
  return found;
}

}  // namespace

TileTransfer find_transfer(DataType type, bool loads) {
  using enum DataType;
  if (loads && bits_of(type) == 4)
    return type == s4 ? load<NibbleReader<true>> : load<NibbleReader<false>>;
  return among<f32, bf16, f16, f8_e4m3, f8_e5m2, s32, s16, s8, u8, boolean>(type, loads);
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
