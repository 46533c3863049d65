#include "kernels/simd/recurrent/cells.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/recurrent/cells.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// One vector of hidden units.
struct Units {
  const CellBlock& block;
  int64_t row;
  int64_t column;
  int64_t count;

  HWY_INLINE Vec gate(int64_t index) const {
    return hn::LoadU(floats, block.gates.row(row) + (index * block.gate_stride) + column);
  }
  HWY_INLINE Vec load(const Tile& tile) const {
    const float* from = tile.row(row) + column;
    return count == lanes ? hn::LoadU(floats, from) : hn::LoadN(floats, from, count);
  }
  HWY_INLINE void store(Vec value, const Tile& tile) const {
    if (count == lanes)
      hn::StoreU(value, floats, tile.row(row) + column);
    else
      hn::StoreN(value, floats, tile.row(row) + column, count);
  }
};

HWY_INLINE Vec lstm(const Units& at) {
  const Vec cell = fn::times_sigmoid(at.load(at.block.cell_state), at.gate(1)) +
                   fn::times_sigmoid(fn::tanh(at.gate(2)), at.gate(0));
  at.store(cell, at.block.cell_state);
  return fn::times_sigmoid(fn::tanh(cell), at.gate(3));
}

HWY_INLINE Vec blend(const Units& at, Vec candidate) {
  const Vec fresh = fn::tanh(candidate);
  return fresh + fn::times_sigmoid(at.load(at.block.previous) - fresh, at.gate(0));
}

HWY_INLINE Vec gru(const Units& at) { return blend(at, at.gate(2)); }
HWY_INLINE Vec gru_reset_after(const Units& at) {
  return blend(at, at.gate(2) + fn::times_sigmoid(at.gate(3), at.gate(1)));
}
HWY_INLINE Vec reset(const Units& at) {
  return fn::times_sigmoid(at.load(at.block.previous), at.gate(1));
}
HWY_INLINE Vec rnn_tanh(const Units& at) { return fn::tanh(at.gate(0)); }
HWY_INLINE Vec rnn_relu(const Units& at) { return fn::relu(at.gate(0)); }

template <Vec (*function)(const Units&)>
HWY_FLATTEN void each_vector(const CellBlock& block) {
  for (int64_t row = 0; row < block.extent.rows; ++row) {
    for (int64_t column = 0; column < block.extent.columns; column += lanes) {
      const Units at{block, row, column, std::min(lanes, block.extent.columns - column)};
      at.store(function(at), block.next);
    }
  }
}

}  // namespace

CellFunctions find_cell_functions(Recurrence::Cell cell) {
  constexpr std::array advance{each_vector<lstm>, each_vector<gru>, each_vector<gru_reset_after>,
                               each_vector<rnn_tanh>, each_vector<rnn_relu>};
  return {advance.at(std::to_underlying(cell)), each_vector<reset>};
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

CellFunctions cell_functions(Isa isa, Recurrence::Cell cell) {
  return TENON_BUILD_FOR(std::min(isa, Isa::avx512), find_cell_functions)(cell);
}

}  // namespace tenon::kernels::simd
#endif
