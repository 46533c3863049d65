#include "kernels/simd/nest.hpp"

#include <algorithm>

namespace tenon::kernels::simd {
namespace {

int64_t distinct_elements(const Stream& stream, const Dims& extents) {
  int64_t count = stream.role == Stream::Role::coordinate ? 0 : 1;
  for (size_t i = 0; i < extents.size(); ++i) count *= stream.strides[i] == 0 ? 1 : extents[i];
  return count;
}

}  // namespace

Nest::Nest(const ir::Program& program, const Dims& domain, std::span<const Layout> inputs,
           std::span<const Layout> outputs)
    : extents(domain) {
  const int rank = static_cast<int>(domain.size());
  const auto add = [&](Stream::Role role, size_t index, const Layout& tensor) {
    streams.push_back({role, static_cast<int>(index), tensor.type,
                       broadcast_strides(tensor.shape, tensor.strides, rank)});
  };
  for (size_t i = 0; i < outputs.size(); ++i) add(Stream::Role::output, i, outputs[i]);
  for (size_t i = 0; i < inputs.size(); ++i)
    if (program.reads(ir::Operand::input(i))) add(Stream::Role::input, i, inputs[i]);
  for (int axis = -rank; axis < 0; ++axis) {
    if (!program.reads(ir::Operand::coordinate(axis))) continue;
    streams.push_back({Stream::Role::coordinate, axis, DataType::f32, Dims(rank, 0)});
    streams.back().strides[rank + axis] = 1;
  }
}

void Nest::reorder(const Dims& order) {
  extents = permuted(extents, order);
  for (Stream& stream : streams) stream.strides = permuted(stream.strides, order);
}

int64_t Nest::merge_loops(int64_t kept) {
  Dims remaining;
  for (int64_t loop = 0; loop < rank_of(extents); ++loop) {
    if (extents[loop] == 1 && loop != kept) continue;
    const auto continues = [&](const Stream& stream) {
      return stream.strides[remaining.back()] == stream.strides[loop] * extents[loop];
    };
    if (!remaining.empty() && loop != kept && remaining.back() != kept &&
        std::ranges::all_of(streams, continues)) {
      extents[loop] *= extents[remaining.back()];
      remaining.pop_back();
    }
    remaining.push_back(loop);
  }
  reorder(remaining);
  return std::ranges::find(remaining, kept) - remaining.begin();
}

void Nest::pad_to_two_loops() {
  while (extents.size() < 2) {
    extents.insert(extents.begin(), 1);
    for (Stream& stream : streams) stream.strides.insert(stream.strides.begin(), 0);
  }
}

void Nest::follow_memory(int64_t axis) {
  // Outputs come first, and so win a tie: scattered stores cost more than scattered loads.
  const Stream& lead = *std::ranges::max_element(
      streams, {}, [&](const Stream& stream) { return distinct_elements(stream, extents); });
  const Dims order = memory_order(extents, lead.strides);
  const int64_t folded = axis == 0 ? -1 : inverse(order).end()[axis];
  reorder(order);
  const int64_t place = merge_loops(folded);
  const int64_t last = rank_of(extents) - 1;

  if (axis != 0) {
    const bool innermost = place == last && (extents[place] > 1 || last == 0);
    folds = innermost ? Along::row : Along::column;
    if (!innermost) reorder(moving_axis(last + 1, place, last - 1));
  } else {
    // A tensor that is contiguous along an outer loop is read in whole lines if that loop is the
    // rows.
    for (const Stream& stream : streams) {
      const int64_t contiguous = std::ranges::find(stream.strides, 1) - stream.strides.begin();
      if (contiguous >= last || stream.column_stride() <= 1) continue;
      reorder(moving_axis(last + 1, contiguous, last - 1));
      break;
    }
  }
  pad_to_two_loops();
}

void Nest::keep_columns() {
  merge_loops(rank_of(extents) - 1);
  pad_to_two_loops();
}

bool Nest::transposes() const {
  return std::ranges::any_of(streams, [](const Stream& stream) {
    return stream.row_stride() == 1 && stream.column_stride() > 1;
  });
}

const Stream& Nest::stream_of(ir::Operand operand) const {
  const auto role =
      operand.kind == ir::Operand::Kind::input ? Stream::Role::input : Stream::Role::coordinate;
  return *std::ranges::find_if(streams, [&](const Stream& stream) {
    return stream.role == role && stream.index == operand.index;
  });
}

Nest eltwise_nest(const Problem& problem) {
  const auto& op = problem.as<ir::Eltwise>();
  Dims domain;
  for (const auto* side : {&problem.inputs, &problem.outputs})
    for (const Layout& tensor : *side) domain = broadcast(domain, tensor.shape).value();
  Nest nest(op.steps, domain, problem.inputs, problem.outputs);
  nest.follow_memory(op.axis);
  return nest;
}

}  // namespace tenon::kernels::simd
