#pragma once

// Include this before Highway. Each target compiles a file again, so only those stay that gain.
// A file may drop more by defining TENON_UNUSED_TARGETS first.
#ifndef TENON_UNUSED_TARGETS
#define TENON_UNUSED_TARGETS 0
#endif
#define HWY_DISABLED_TARGETS                                                         \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON_BF16 | HWY_ALL_SVE | \
   (TENON_UNUSED_TARGETS))

#include <array>
#include <cstddef>

#include "tenon/options.hpp"

namespace tenon::kernels::simd {

template <class Function>
Function best_of(Isa isa, const std::array<Function, 5>& builds) {
  auto index = static_cast<std::size_t>(isa);
  while (builds[index] == nullptr) --index;
  return builds[index];
}

}  // namespace tenon::kernels::simd

/// The build of a function for `isa`. Highway's own dispatch is not used, as its choice is shared
/// with the host program. The ZEN4 target runs on every CPU with AVX-512 BF16.
#define TENON_BUILD_FOR(isa, function)                                                            \
  ::tenon::kernels::simd::best_of<decltype(&HWY_STATIC_DISPATCH(function))>(                      \
      isa, {&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function), \
            HWY_CHOOSE_AVX3_DL(function), HWY_CHOOSE_AVX3_ZEN4(function)})
