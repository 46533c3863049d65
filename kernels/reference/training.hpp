#pragma once

#include <array>
#include <cstdint>

#include "kernels/reference/spec_ops.hpp"

namespace tenon::reference {

/// Null for an op that is not one of training.
SpecReference training_reference(OpKind kind);

/// Philox4x32 with ten rounds.
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);
/// As ir::RandomMask.
Array random_mask(const Dims& shape, const Array& seed, const Array& offset,
                  const Array& probability);

}  // namespace tenon::reference
