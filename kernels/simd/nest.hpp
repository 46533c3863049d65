#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/problem.hpp"
#include "kernels/simd/tiles.hpp"

namespace tenon::kernels::simd {

/// A tensor, or a coordinate, as a program's loops walk it.
struct Stream {
  enum class Role : std::uint8_t { input, output, coordinate };

  Role role;
  int index;  ///< Of the input or output; for a coordinate, its axis.
  DataType type;
  Dims strides;  ///< One for each loop.
  int64_t element_bits = bits_of(type);

  int64_t row_stride() const { return strides.end()[-2]; }
  int64_t column_stride() const { return strides.back(); }
};

/// Where a tile starts. `outer` counts through all the loops before the last two.
struct Corner {
  int64_t outer;
  int64_t row;
  int64_t column;
};

/// The loops of a program, outermost first. The last two run over the rows and columns of tiles.
struct Nest {
  /// One loop for each axis of `domain`, with a stream for all that the program reads and writes.
  Nest(const ir::Program& program, const Dims& domain, std::span<const Layout> inputs,
       std::span<const Layout> outputs);

  void reorder(const Dims& order);
  /// Reorders and merges loops to follow memory. Folds run along `axis`, unless that is 0.
  void follow_memory(int64_t axis);
  /// Merges only outer loops: the columns stay the last axis, and the rows keep their order.
  void keep_columns();

  int64_t rows() const { return extents.end()[-2]; }
  int64_t columns() const { return extents.back(); }
  /// Whether some tensor lies contiguous along the rows instead of the columns.
  bool transposes() const;
  /// The stream of an input or a coordinate that the program reads.
  const Stream& stream_of(ir::Operand operand) const;

  /// The part of a stream from a corner on. A coordinate's has no base.
  Block block(const Stream& stream, const Arguments& arguments, const Corner& corner) const {
    Block result{nullptr,
                 (corner.row * stream.row_stride()) + (corner.column * stream.column_stride()),
                 stream.row_stride(), stream.column_stride()};
    if (stream.role != Stream::Role::coordinate)
      result.base =
          (stream.role == Stream::Role::input ? arguments.inputs : arguments.outputs)[stream.index];
    int64_t outer = corner.outer;
    for (size_t loop = extents.size() - 2; outer != 0; outer /= extents[loop]) {
      --loop;
      result.offset += outer % extents[loop] * stream.strides[loop];
    }
    return result;
  }

  Dims extents;
  std::vector<Stream> streams;
  std::optional<Along> folds;

 private:
  /// Returns the new place of loop `kept`, which is merged with no other.
  int64_t merge_loops(int64_t kept);
  void pad_to_two_loops();
};

/// The loops of an Eltwise, in the order of memory.
Nest eltwise_nest(const Problem& problem);

}  // namespace tenon::kernels::simd
