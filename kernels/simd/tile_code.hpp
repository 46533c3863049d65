#pragma once

#include <array>
#include <vector>

#include "kernels/simd/chain.hpp"
#include "kernels/simd/nest.hpp"

namespace tenon::kernels::simd {

/// A program as a list of calls that each work on one whole tile.
struct TileCode {
  // A tile's address is an offset from one of these bases, or from the start of a stream's block.
  static constexpr int workspace_base = 0;
  static constexpr int literals_base = 1;
  static constexpr int head_base = 2;
  static constexpr int stream_base = 3;
  static constexpr size_t most_streams = 40;
  static constexpr size_t most_prefetches = 4;
  static constexpr size_t most_places = 6;

  struct Place {
    int base = workspace_base;
    int64_t offset = 0;
    int64_t row_stride = 0;
    int64_t step = 0;

    Place in_bytes(int64_t element) const {
      return {base, offset * element, row_stride * element, step * element};
    }
    bool operator==(const Place&) const = default;
  };

  /// A stream whose columns are contiguous, where it lies.
  static Place place_of(const Nest& nest, int stream) {
    return {stream_base + stream, 0, nest.streams[stream].row_stride(), 1};
  }

  /// Calls `function` on the places, or `transfer` on the first place and a stream, or `chain`.
  struct Instruction {
    TileFunction function = nullptr;
    std::optional<ir::Fn> pointwise = {};  ///< What `function` computes, unless it is a fold.
    TileTransfer transfer = nullptr;
    int stream = 0;
    std::array<Place, most_places> places = {};
    size_t place_count = 0;
    bool all_rows = true;  ///< Otherwise all rows are alike, and one will do.
    /// Where all columns are alike, how many will do. Otherwise 0.
    int64_t columns = 0;
    ChainFunction chain = nullptr;
    std::vector<Link> links = {};
    std::vector<Place> planes = {};  ///< In bytes.
  };

  /// Tiles are at most `tile` large. An epilogue's head has rows `head_stride` apart.
  /// If the nest has no output, the result takes the head's place.
  TileCode(const ir::Program& program, const Nest& nest, Extent tile, Isa isa,
           int64_t head_stride = 0);

  std::vector<Instruction> instructions;
  struct alignas(64) Literal {
    std::array<float, widest> copies;
  };
  std::vector<Literal> literals;
  int64_t workspace_floats = 0;
  bool has_idioms = false;
  size_t steps = 0;  ///< A measure of the work for each element.
};

}  // namespace tenon::kernels::simd
