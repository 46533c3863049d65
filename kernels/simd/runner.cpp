#include "kernels/simd/runner.hpp"

#include <algorithm>

#include "interface/text.hpp"

namespace tenon::kernels::simd {

std::string Runner::refusal(const Nest& nest) {
  if (nest.streams.size() > TileCode::most_streams)
    return cat("it has more than ", TileCode::most_streams, " tensors");
  for (const Stream& stream : nest.streams) {
    const bool reads = stream.role == Stream::Role::input;
    if ((reads ? load_function : store_function)(Isa::baseline, stream.type) == nullptr)
      return cat("it has a tensor of ", stream.type);
    if (stream.role == Stream::Role::coordinate &&
        span_of(nest.extents, stream.strides) > (1 << 24))
      return "f32 cannot hold its coordinates exactly";
  }
  return {};
}

Runner::Runner(const ir::Program& program, Nest nest, Extent tile, Isa isa, int64_t head_stride)
    : nest_(std::move(nest)),
      tile_(tile),
      head_stride_(head_stride),
      code_(program, nest_, tile, isa, head_stride) {}

void Runner::run(const Arguments& arguments, int64_t row, int64_t column, Extent extent,
                 std::byte* workspace, const float* head) const {
  int64_t outer = row < nest_.rows() ? 0 : row / nest_.rows();
  row -= outer * nest_.rows();
  for (int64_t done = 0; done < extent.rows;) {
    const int64_t rows = std::min({tile_.rows, extent.rows - done, nest_.rows() - row});
    run_tile(arguments, outer, row, column, {rows, extent.columns},
             reinterpret_cast<float*>(workspace), head + (done * head_stride_));
    done += rows;
    row += rows;
    if (row == nest_.rows()) {
      row = 0;
      ++outer;
    }
  }
}

void Runner::run_tile(const Arguments& arguments, int64_t outer, int64_t row, int64_t column,
                      Extent extent, float* workspace, const float* head) const {
  std::array<Block, TileCode::most_streams> blocks;
  const size_t count = nest_.streams.size();
  for (size_t i = 0; i < count; ++i)
    blocks[i] = nest_.block(nest_.streams[i], arguments, {outer, row, column});

  std::array<std::byte*, TileCode::stream_base + TileCode::most_streams> bases;
  bases[TileCode::workspace_base] = reinterpret_cast<std::byte*>(workspace);
  bases[TileCode::literals_base] =
      reinterpret_cast<std::byte*>(const_cast<TileCode::Literal*>(code_.literals.data()));
  bases[TileCode::head_base] = reinterpret_cast<std::byte*>(const_cast<float*>(head));
  for (size_t i = 0; i < count; ++i)
    if (blocks[i].base != nullptr)
      bases[TileCode::stream_base + i] = static_cast<std::byte*>(blocks[i].base) +
                                         (blocks[i].offset * nest_.streams[i].element_bits >> 3);

  for (const TileCode::Instruction& instruction : code_.instructions) {
    if (instruction.chain != nullptr) {
      std::array<Plane, most_planes> planes;
      std::ranges::transform(instruction.planes, planes.begin(), [&](const TileCode::Place& place) {
        return Plane{bases[place.base] + place.offset, place.row_stride, place.step};
      });
      instruction.chain(instruction.links, std::span(planes).first(instruction.planes.size()),
                        extent);
      continue;
    }
    std::array<Tile, TileCode::most_places> tiles;
    for (size_t i = 0; i < instruction.place_count; ++i) {
      const TileCode::Place& place = instruction.places[i];
      tiles[i] = {reinterpret_cast<float*>(bases[place.base]) + place.offset, place.row_stride,
                  place.step};
    }
    const Extent part{instruction.all_rows ? extent.rows : 1,
                      instruction.columns == 0 ? extent.columns : instruction.columns};
    if (instruction.function != nullptr)
      instruction.function(tiles.data(), part);
    else
      instruction.transfer(tiles[0], blocks[instruction.stream], part);
  }
}

Nest epilogue_nest(const Problem& problem) {
  Nest nest(*ir::epilogue_of(problem.op), problem.outputs[0].shape, problem.inputs,
            problem.outputs);
  nest.keep_columns();
  return nest;
}

}  // namespace tenon::kernels::simd
