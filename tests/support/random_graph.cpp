#include "tests/support/random_graph.hpp"

#include <algorithm>
#include <map>

#include "tests/support/random/moves.hpp"

namespace tenon::test {
namespace generator {
namespace {

// Each move, as many times as its weight.
const std::vector<Move>& all_moves() {
  static const std::vector<Move> all = [] {
    std::vector<Move> moves;
    for (const auto family :
         {pointwise_moves, movement_moves, product_moves, attention_moves, image_moves,
          convolution_moves, normalization_moves, quantization_moves, recurrent_moves})
      for (const Move& move : family()) moves.insert(moves.end(), move.weight, move);
    return moves;
  }();
  return all;
}

Tensor grow(Draft& d, const Tensor& x) {
  if (element_count(Draft::within(d.most_elements(), *x.shape)) < elements(x))
    return takes(Slice, x.type) ? sliced(d, x) : d.op(Reorder, {x});
  const Move& move = all_moves()[d.below(std::ssize(all_moves()))];
  try {
    return takes(move.like, x.type) ? move.make(d, x) : x;
  } catch (const Error& error) {
    // A window that outgrows its image, or branches that have strayed apart. The ops so far stay.
    if (error.status() != Status::invalid_shape) throw;
    return x;
  }
}

// Lets anything happen to any value, also in the midst of an idiom: it may be needed outside, have
// one more user, have strides of its own or leave its layout to Tenon.
Graph disturbed(Draft& d, const Graph& tidy) {
  std::map<Id, std::optional<Dims>> strides;
  std::vector<Op> ops;
  Id spare = 1000;
  for (Op op : tidy.ops()) {
    for (Tensor& input : op.inputs)
      if (strides.contains(input.id)) input.strides = strides[input.id];
    for (Tensor& output : op.outputs) {
      output.strides = d.one_in(4) ? std::nullopt : std::optional(d.strides_for(*output.shape));
      strides[output.id] = output.strides;
      if (d.strays(20)) ops.emplace_back(spare++, End, std::vector{output});
      if (!d.strays(30)) continue;
      ops.emplace_back(spare, takes(Abs, output.type) ? Abs : Reorder, std::vector{output},
                       std::vector<Tensor>{{spare, output.type, output.shape}});
      ++spare;
    }
    if (op.id > 0 && op.kind != End && d.strays(40))
      op.after.push_back(d.below(static_cast<int64_t>(op.id)));
    ops.push_back(std::move(op));
  }
  Graph graph;
  for (Op& op : ops) graph.add(std::move(op));
  if (d.strays(50)) graph.fpmath = FpMath::bf16;
  return infer_shapes(graph);
}

Graph generate(Draft& d) {
  const DataType type =
      d.one_in(5)
          ? d.pick({s64, s64, s32, s32, s16, s8, s8, u8, u8, boolean, s4, u4, u1, f8_e4m3, f8_e5m2})
          : d.pick({f32, f32, f32, f32, f32, f32, bf16, f16});
  d.values = {d.variable(type, d.any_shape())};
  for (const size_t count = 2 + d.below(6); d.values.size() < count;) {
    const Tensor x = d.one_in(5) ? d.values[d.below(std::ssize(d.values))] : d.values.back();
    if (const Tensor y = grow(d, x); y.id != x.id) d.values.push_back(y);
  }
  return disturbed(d, d.finish());
}

}  // namespace
}  // namespace generator

Graph random_graph(unsigned seed) {
  generator::Draft draft(seed);
  return generator::generate(draft);
}

}  // namespace tenon::test
