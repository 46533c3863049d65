#include "kernels/simd/matrix/activation.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/activation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/maths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

using Column = Vecs<gemm_rows>;

// A short block repeats its last row.
template <Column (*function)(const Column&)>
HWY_FLATTEN void activate(const Tile& block, Extent extent) {
  std::array<float*, gemm_rows> rows;
  unrolled<gemm_rows>([&](auto i) TENON_VECTOR_LAMBDA {
    rows[i] = block.row(std::min<int64_t>(i, extent.rows - 1));
  });
  for (int64_t column = 0; column < extent.columns; column += lanes) {
    const Column results = function(each<gemm_rows>(
        [&](auto i) TENON_VECTOR_LAMBDA { return hn::LoadU(floats, rows[i] + column); }));
    unrolled<gemm_rows>(
        [&](auto i) TENON_VECTOR_LAMBDA { hn::StoreU(results[i], floats, rows[i] + column); });
  }
}

}  // namespace

Activation find_activation([[maybe_unused]] ir::Fn function) {
#if HWY_TARGET == HWY_AVX2
  if (function == ir::Fn::gelu_erf) return activate<gelu_erf_of<gemm_rows>>;
#endif
  return nullptr;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

Activation activation_function(Isa isa, ir::Fn fn) {
  return TENON_BUILD_FOR(std::min(isa, Isa::avx512), find_activation)(fn);
}

}  // namespace tenon::kernels::simd
#endif
