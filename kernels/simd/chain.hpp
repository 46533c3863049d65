#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "kernels/simd/tiles.hpp"

// A chain runs many steps on a few vectors at a time, which stay in registers from its load to its
// store. So a step costs its arithmetic alone, and memory traffic overlaps with the work.
namespace tenon::kernels::simd {

// clang-format off
/// X(name, arity, which operand is the running value). With none, the step starts a chain.
#define TENON_CHAIN_STEPS(X)                                                                      \
  X(abs, 1, 0) X(square, 1, 0) X(sqrt, 1, 0) X(round, 1, 0) X(relu, 1, 0) X(exp, 1, 0)            \
  X(tanh, 1, 0) X(sigmoid, 1, 0) X(swish, 1, 0) X(gelu_erf, 1, 0) X(gelu_tanh, 1, 0)              \
  X(hard_swish, 1, 0) X(to_bf16, 1, 0)                                                            \
  X(add, 2, 0) X(sub, 2, 0) X(sub, 2, 1) X(mul, 2, 0) X(div, 2, 0) X(div, 2, 1) X(max, 2, 0)      \
  X(min, 2, 0) X(leaky_relu, 2, 0) X(greater, 2, 0) X(greater_equal, 2, 0)                        \
  X(clamp, 3, 0) X(select, 3, 0) X(select, 3, 1) X(mul_add, 3, 0) X(mul_add, 3, 2)                \
  X(add, 2, 2) X(sub, 2, 2) X(mul, 2, 2)

#define TENON_CHAIN_TYPES(X) X(f32) X(bf16) X(f16) X(s8) X(u8) X(boolean)
// clang-format on

enum class Link : std::uint8_t {
#define TENON_DECLARE_STEP(name, arity, running) name##_##running,
#define TENON_DECLARE_MOVES(type) load_##type, store_##type,
  TENON_CHAIN_STEPS(TENON_DECLARE_STEP) TENON_CHAIN_TYPES(TENON_DECLARE_MOVES)
#undef TENON_DECLARE_STEP
#undef TENON_DECLARE_MOVES
      prefetch,
};

std::optional<Link> step_link(ir::Fn fn, size_t running_operand);
std::optional<Link> load_link(DataType type);
std::optional<Link> store_link(DataType type);

/// A tile of any type, with contiguous columns or else, as a Tile, a step of 0. Distances are in
/// bytes.
struct Plane {
  std::byte* data;
  int64_t row_stride;
  int64_t step;
};

inline constexpr size_t most_planes = 64;

/// Each link takes its operands from `planes`, in order.
using ChainFunction = void (*)(std::span<const Link> links, std::span<const Plane> planes,
                               Extent extent);

ChainFunction chain_function(Isa isa);

}  // namespace tenon::kernels::simd
