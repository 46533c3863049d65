#pragma once

#include <optional>
#include <vector>

#include "kernels/simd/nest.hpp"

namespace tenon::kernels::simd {

/// How an operand must vary over a tile.
enum class Varies : std::uint8_t { by_column, only_by_column, only_by_row, never };

/// Several steps of a program that one tile function computes, such as a whole layer norm.
struct Idiom {
  TileFunction function;
  bool folds;  ///< Whether a line gives one number.
  std::vector<std::pair<ir::Operand, Varies>> operands = {};
  /// A later step, which the function computes too, into a tile that follows the operands.
  std::optional<size_t> companion = {};
};

/// For each step, the idioms that end in it, longest first.
std::vector<std::vector<Idiom>> find_idioms(const ir::Program& program, const Nest& nest, Isa isa);

}  // namespace tenon::kernels::simd
