// Lets an LSTM between Dequantize and Quantize work on the codes. Its hidden state is then kept in
// the codes that it is given out in. Without VNNI, oneDNN's sums of bytes saturate, so it stays
// f32.

#include <algorithm>

#include "interface/recurrence.hpp"
#include "passes/passes.hpp"
#include "passes/quantization/codes.hpp"

namespace tenon::passes {
namespace {

using enum DataType;
using In = RecurrentInput;
using ir::ValueId;

// The codes behind a value, and the numbers that attributes gave for them.
struct Coded {
  ValueId codes;
  std::vector<float> scales;
  float zero;

  bool is_like(const Coded& other) const { return scales == other.scales && zero == other.zero; }
};

std::optional<Coded> coded(const ir::Graph& graph, ValueId id, DataType type, int64_t axis) {
  const ir::Node* producer = graph.producer_of(id);
  if (producer == nullptr || producer->as<ir::Dequantize>() == nullptr) return std::nullopt;
  const Codes codes(graph, id);
  const ir::Node* source = graph.producer_of(graph.storage_of(codes.scale));
  const auto* scales = source != nullptr ? source->as<ir::Literal>() : nullptr;
  const std::optional<float> zero = literal_of(graph, codes.zero);
  if (graph.value(id).type != f32 || codes.value.type != type || !codes.varies_only_on(axis) ||
      scales == nullptr || !zero ||
      !std::ranges::all_of(scales->values, [](float scale) { return scale > 1e-30F; }))
    return std::nullopt;
  return Coded{codes.id, scales->values, *zero};
}

// A hidden state lies between -1 and 1, and would otherwise be clipped before it is fed back.
bool holds_hidden_states(const Coded& src) {
  const float reach = (1 / src.scales[0]) - 1;
  return src.zero - reach >= 0 && src.zero + reach <= 255;
}

bool survives_rounding(const ir::Graph& graph, ValueId state, const Coded& src) {
  if (const std::optional<Coded> given = coded(graph, state, u8, 0)) return given->is_like(src);
  const ir::Node* producer = graph.producer_of(state);
  const auto* program = producer != nullptr ? producer->as<ir::Eltwise>() : nullptr;
  return program != nullptr && program->steps == ir::copy_op().steps &&
         literal_of(graph, producer->inputs[0]) == 0;
}

// The result of the one user of a value, if that quantises it as the sequence was.
std::optional<ValueId> quantized_like(const ir::Graph& graph, ValueId id, const Coded& src) {
  const ir::Value& value = graph.value(id);
  if (value.users.size() != 1 || value.is_output()) return std::nullopt;
  const ir::Node& user = graph.node(*value.users.begin());
  const auto* program = user.as<ir::Eltwise>();
  if (program == nullptr || program->steps != quantizing_program(src.scales[0], src.zero) ||
      graph.output_of(user).type != u8 || graph.output_of(user).shape != value.shape)
    return std::nullopt;
  return user.outputs[0];
}

void fold(ir::Rewriter& out, ir::NodeId id) {
  const ir::Graph& graph = out.graph();
  const ir::Node& node = graph.node(id);
  const auto src = coded(graph, node.inputs[In::src], u8, 0);
  const auto weights = coded(graph, node.inputs[In::weights], s8, -1);
  const auto hidden_weights = coded(graph, node.inputs[In::hidden_weights], s8, -1);
  if (!src || !weights || !hidden_weights || weights->zero != 0 ||
      !weights->is_like(*hidden_weights) || !holds_hidden_states(*src) ||
      !survives_rounding(graph, node.inputs[In::hidden], *src))
    return;
  const std::optional<ValueId> result = quantized_like(graph, node.outputs[0], *src);
  if (!result) return;

  ir::Recurrent op = *node.as<ir::Recurrent>();
  op.scale = 1 / src->scales[0];
  op.shift = src->zero;
  for (const float scale : weights->scales) op.weight_scales.push_back(1 / scale);
  std::vector<ValueId> inputs = node.inputs;
  std::ranges::copy(std::array{src->codes, weights->codes, hidden_weights->codes}, inputs.begin());
  std::vector<ir::TensorType> types = graph.output_types(node);
  types[0].type = u8;
  out.inherit_origins(std::array{id, out[*result].producer});
  const std::vector<ValueId> fresh = out.add_node(op, inputs, types);
  out.replace(*result, fresh[0]);
  for (size_t i = 1; i < fresh.size(); ++i) out.replace(node.outputs[i], fresh[i]);
}

}  // namespace

void quantize_recurrent(Compilation& compilation) {
  if (compilation.target.isa < Isa::avx512_vnni) return;
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : compilation.graph.schedule()) {
    const auto* op = compilation.graph.node(id).as<ir::Recurrent>();
    if (op != nullptr && op->cell == "lstm" && op->direction != "both_sum") fold(rewriter, id);
  }
}

}  // namespace tenon::passes
