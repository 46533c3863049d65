#include "interface/text.hpp"
#include "passes/arena.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

Executable planned(std::string_view text, const Options& options = {}) {
  return run_passes({assign_layouts, select_kernels, hoist_constants, plan_memory}, text, options)
      .executable;
}

std::pair<size_t, size_t> address(Location location) { return {location.base, location.offset}; }
std::pair<size_t, size_t> result_of(const Call& call) {
  return address(call.tensors[call.input_count]);
}
bool works_in_place(const Call& call) { return result_of(call) == address(call.tensors[0]); }

constexpr std::string_view chain = R"(
    %x: f32[16,16]
    %a: f32[16,16] = eltwise(%x) {steps=[tanh]}
    %b: f32[16,16] = eltwise(%a) {steps=[exp]}
    %c: f32[16,16] = eltwise(%b) {steps=[sqrt]}
    %y: f32[16,16] = eltwise(%c) {steps=[log]})";

TEST(PlanMemory, ReusesTheMemoryOfADeadValue) {
  const Executable code = planned(chain, {.disable = {"in_place"}});
  ASSERT_EQ(code.calls.size(), 4);
  EXPECT_NE(result_of(code.calls[1]), result_of(code.calls[0]));
  EXPECT_EQ(result_of(code.calls[2]), result_of(code.calls[0]));
}

TEST(PlanMemory, WorksInPlaceButLeavesTheCallersInput) {
  const Executable code = planned(chain);
  EXPECT_EQ(result_of(code.calls[0]).first, Executable::arena_base);
  EXPECT_TRUE(works_in_place(code.calls[1]));
  EXPECT_TRUE(works_in_place(code.calls[2]));
  EXPECT_EQ(result_of(code.calls[3]).first, code.output_base(0));
}

TEST(PlanMemory, KeepsAnInputThatIsUnsafeToOverwrite) {
  for (const char* rest : {// It is read later.
                           R"(%b: f32[4,4] = eltwise(%a) {steps=[exp]}
              %y: f32[4,4] = eltwise(%b, %a) {steps=[add(_, $1)]})",
                           // A view of it is read later.
                           R"(%b: f32[4,4] = eltwise(%a) {steps=[exp]}
              %y: f32[4,4] = eltwise(%b, %t) {steps=[add(_, $1)]})",
                           // The same op reads it in another order.
                           R"(%b: f32[4,4] = eltwise(%a, %t) {steps=[add(_, $1)]}
              %y: f32[4,4] = eltwise(%b) {steps=[exp]})",
                           // Its elements have another size.
                           R"(%b: bf16[4,4] = eltwise(%a) {steps=[exp]}
              %y: f32[4,4] = eltwise(%b) {steps=[sqrt]})"}) {
    const Executable code = planned(cat(R"(
      %x: f32[4,4]
      %a: f32[4,4] = eltwise(%x) {steps=[tanh]}
      %t: f32[4,4] = permute(%a) {order=[1,0]})",
                                        "\n", rest, "\nreturn %y"));
    EXPECT_FALSE(works_in_place(code.calls.at(1))) << rest;
  }
}

TEST(PlanMemory, AddsAResidualInPlace) {
  Options only_onednn;
  for (const kernels::Candidate& candidate : kernels::candidates())
    if (candidate.op == ir::Convolution::name && candidate.name != "dnnl_convolution")
      only_onednn.disable.emplace(candidate.name);
  const Executable code = planned(R"(
    %x: f32[1,4,4,16], %w: const f32[1,1,16,16]
    %r: f32[1,4,4,16] = eltwise(%x) {steps=[tanh]}
    %c: f32[1,4,4,16] = convolution(%x, %w, %r) {strides=[1,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0], post=[add(_, $2)]}
    %y: f32[1,4,4,16] = eltwise(%c) {steps=[tanh]})",
                                  only_onednn);
  EXPECT_EQ(result_of(code.calls.at(1)), result_of(code.calls.at(0)));
}

TEST(PlanMemory, OffersTheCallerOnlyVariableInputsToOverwrite) {
  const Executable code = planned(R"(
    %c: const f32[8], %x: f32[8]
    %y: f32[8] = eltwise(%c, %x) {steps=[add(_, $1)]})");
  EXPECT_EQ(code.in_place, (std::vector<std::pair<size_t, size_t>>{{1, 0}}));
}

TEST(PlanMemory, KeepsScratchpadsClearOfTheirCallsTensors) {
  constexpr size_t tensor_bytes = sizeof(float) * 16 * 16;
  const Executable code = planned(R"(
    %x: f32[16,16]
    %a: f32[16,16] = eltwise(%x) {steps=[exp, softmax], axis=-1}
    %b: f32[16,16] = eltwise(%a) {steps=[exp, softmax], axis=-1}
    %y: f32[16,16] = eltwise(%a, %b) {steps=[add(_, $1), softmax], axis=-1})");
  ASSERT_EQ(code.calls.size(), 3);
  for (const Call& call : code.calls) {
    const size_t begin = call.scratchpad.offset;
    const size_t end = begin + call.kernel->traits().scratchpad_bytes;
    ASSERT_GT(end, begin);
    EXPECT_LE(end, code.arena_bytes);
    for (const Location tensor : call.tensors)
      EXPECT_TRUE(tensor.base != Executable::arena_base || tensor.offset >= end ||
                  tensor.offset + tensor_bytes <= begin);
  }
}

TEST(PlanMemory, KeepsOnlyTheHoistedResultsThatCallsRead) {
  const Executable code = planned(R"(
    %x: f32[16], %c: const f32[16]
    %a: f32[16] = eltwise(%c) {steps=[exp]}
    %b: f32[16] = eltwise(%a) {steps=[sqrt]}
    %y: f32[16] = eltwise(%b, %x) {steps=[add(_, $1)]})");
  ASSERT_EQ(code.hoisted.size(), 2);
  EXPECT_FALSE(code.hoisted[0].is_kept());
  EXPECT_EQ(code.hoisted[1].kept_bytes, 64);
  EXPECT_EQ(code.calls.at(0).tensors[0].base, code.hoisted[1].kept_base);
}

TEST(Arena, JoinsNeighbouringGaps) {
  Arena arena;
  const size_t first = arena.allocate(256);
  const size_t second = arena.allocate(256);
  EXPECT_EQ(arena.allocate(256), 512);
  arena.release(second, 256);
  arena.release(first, 256);
  EXPECT_EQ(arena.allocate(512), 0);
  EXPECT_EQ(arena.size(), 768);
}

}  // namespace
}  // namespace tenon::passes
