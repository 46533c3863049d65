#include "kernels/processor.hpp"

#include <unistd.h>

#include <algorithm>

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

namespace tenon::kernels {
namespace {

bool allows(dnnl_cpu_isa_t isa) {
  static const auto effective = static_cast<unsigned>(dnnl_get_effective_cpu_isa());
  const auto wanted = static_cast<unsigned>(isa);
  return (effective & wanted) == wanted;
}

}  // namespace

Isa best_isa() {
  static const Isa best = [] {
    const auto has = [](int64_t target, dnnl_cpu_isa_t isa) {
      return (hwy::SupportedTargets() & target) != 0 && allows(isa);
    };
    if (has(HWY_AVX3_ZEN4 | HWY_AVX3_SPR, dnnl_cpu_isa_avx512_core_bf16)) return Isa::avx512_bf16;
    if (has(HWY_AVX3_DL, dnnl_cpu_isa_avx512_core_vnni)) return Isa::avx512_vnni;
    if (has(HWY_AVX3, dnnl_cpu_isa_avx512_core)) return Isa::avx512;
    return has(HWY_AVX2, dnnl_cpu_isa_avx2) ? Isa::avx2 : Isa::baseline;
  }();
  return best;
}

bool has_matrix_units() { return allows(dnnl_cpu_isa_avx512_core_amx); }

std::int64_t l2_cache_bytes() {
  // Some systems report none, and some the size of a cache that many cores share.
  static const auto bytes =
      std::clamp<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 2 << 20);
  return bytes;
}

bool multiplies_fast(DataType type, Isa isa) {
  if (type == DataType::bf16) return isa >= Isa::avx512_bf16;
  if (type == DataType::f16)
    return isa >= Isa::avx512_bf16 && allows(dnnl_cpu_isa_avx512_core_amx_fp16);
  return type == DataType::f32;
}

}  // namespace tenon::kernels
