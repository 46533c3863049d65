#include <gmock/gmock.h>

#include "backend/text_form.hpp"
#include "kernels/reference/evaluate.hpp"
#include "passes/passes.hpp"
#include "tests/support/arrays.hpp"

namespace tenon::passes {
namespace {

using namespace test;

constexpr std::string_view lstm = R"(
    %x: u8[4,2,3], %w: const s8[1,1,3,4], %u: const s8[1,1,1,4], %b: const f32[1,1,4]
    %h: u8[1,1,2,1]
    %rx: f32[4,2,3] = Dequantize(%x) {scales=[0.015625], zps=[120]}
    %rh: f32[1,1,2,1] = Dequantize(%h) {zps=[120], scales=[0.015625]}
    %rw: f32[1,1,3,4] = Dequantize(%w) {qtype="per_channel", axis=3, scales=[0.004, 0.002, 0.008, 0.001]}
    %ru: f32[1,1,1,4] = Dequantize(%u) {qtype="per_channel", axis=3, scales=[0.004, 0.002, 0.008, 0.001]}
    %y: f32[4,2,1], %last: f32[1,1,2,1] = Recurrent(%rx, %rw, %ru, %b, %rh) {mode="lstm", direction="reverse"}
    %q: u8[4,2,1] = Quantize(%y) {scales=[0.015625], zps=[120]}
    return %q, %last)";

// These passes only read the target, so they can be asked about a CPU that is not this one.
ir::Graph folded(std::string_view text, Isa isa = Isa::avx512_vnni) {
  Compilation compilation(ir::parse(text), {});
  compilation.target.isa = isa;
  compile(compilation,
          {pipeline().begin(), std::ranges::find(pipeline(), &select_kernels, &Pass::run)});
  return compilation.graph;
}

bool runs_on_codes(std::string_view text, Isa isa = Isa::avx512_vnni) {
  const ir::Graph graph = folded(text, isa);
  return std::ranges::any_of(graph.schedule(), [&](ir::NodeId id) {
    const ir::Node& node = graph.node(id);
    return node.as<ir::Recurrent>() != nullptr && graph.output_of(node).type == DataType::u8;
  });
}

std::vector<reference::Array> results_of(const ir::Graph& graph) {
  std::vector<reference::Array> inputs;
  for (const ir::Port& port : graph.inputs()) {
    const ir::Value& value = graph.value(port.value);
    const double reach = value.type == DataType::f32 ? 1 : 120;
    const double middle = value.type == DataType::u8 ? 120 : 0;
    inputs.push_back(round_to(
        value.type, uniform(value.shape, middle - reach, middle + reach, inputs.size() + 1)));
  }
  return reference::evaluate(graph, inputs);
}

std::string lstm_with(std::string_view old, std::string_view fresh) {
  std::string text(lstm);
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size()))
    text.replace(at, old.size(), fresh);
  return text;
}

TEST(QuantizeRecurrent, FoldsWhereSumsOfBytesAreExact) {
  EXPECT_TRUE(runs_on_codes(lstm));
  EXPECT_TRUE(runs_on_codes(lstm_with(", %b, %rh)", ")")));
  EXPECT_FALSE(runs_on_codes(lstm, Isa::avx512));
  EXPECT_FALSE(runs_on_codes(lstm, Isa::avx2));
}

TEST(QuantizeRecurrent, MovesNoResultByMoreThanOneCode) {
  const auto before = results_of(ir::parse(lstm));
  const auto after = results_of(folded(lstm));
  EXPECT_THAT(after[0].data, testing::Pointwise(testing::DoubleNear(1), before[0].data));
  EXPECT_THAT(after[1].data, testing::Pointwise(testing::DoubleNear(0.015625), before[1].data));
}

TEST(QuantizeRecurrent, LeavesWhatTheCodesCannotHold) {
  for (const auto& [old, fresh] : std::map<std::string_view, std::string_view>{
           {"0.015625", "0.004"},
           {"(%y) {scales=[0.015625]", "(%y) {scales=[0.01]"},
           {"(%h) {zps=[120]", "(%h) {zps=[20]"},
           {"0.001]}\n    %y", "0.003]}\n    %y"},
           {"axis=3,", "axis=3, zps=[1, 1, 1, 1],"},
           {"%q: u8", "%q: s8"},
           {"return %q", "return %y, %q"}})
    EXPECT_FALSE(runs_on_codes(lstm_with(old, fresh))) << fresh;
}

}  // namespace
}  // namespace tenon::passes
