#include "passes/concat_in_place.hpp"

#include "interface/text.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using Offsets = std::map<std::string, size_t>;

// Where in the first output each value is written.
Offsets offsets_in_output(std::string_view rest, const Options& options = {}) {
  const Compilation done =
      test::run_passes({assign_layouts, concat_in_place, select_kernels, plan_memory},
                       cat(R"(
          %x: f32[1,4,16], %k: const f32[1,4,16], %w: const f32[1,16,16], %e: f32[1,4,0]
          %a: f32[1,4,16] = eltwise(%x) {steps=[tanh]}
          )",
                           rest),
                       options);
  Offsets offsets;
  auto call = done.executable.calls.begin();
  for (const ir::NodeId id : done.graph.schedule()) {
    const ir::Node& node = done.graph.node(id);
    if (ir::is_view(node.op)) continue;
    const Location result = (call++)->tensors[node.inputs.size()];
    if (result.base == done.executable.output_base(0))
      offsets[done.graph.output_of(node).name] = result.offset;
  }
  return offsets;
}

TEST(ConcatInPlace, PlacesNestedPartsThatOthersReadToo) {
  constexpr std::string_view text = R"(%b: f32[1,4,16] = eltwise(%a) {steps=[exp]}
      %c: f32[1,4,32] = concat(%a, %e, %b) {axis=2}
      %y: f32[1,4,48] = concat(%x, %c) {axis=2}
      return %y)";
  EXPECT_EQ(offsets_in_output(text), (Offsets{{"a", 64}, {"b", 128}, {"c", 64}, {"y", 0}}));
  EXPECT_EQ(offsets_in_output(text, {.disable = {"concat_in_place"}}), (Offsets{{"y", 0}}));
}

TEST(ConcatInPlace, PlacesARepeatedPartOnceAndThroughAPermute) {
  EXPECT_EQ(offsets_in_output(R"(%t: f32[1,16,4] = permute(%a) {order=[0,2,1]}
                %y: f32[1,32,4] = concat(%t, %t) {axis=1}
                return %y@[128,1,32])"),
            (Offsets{{"a", 0}, {"y", 0}}));
}

TEST(ConcatInPlace, LeavesPartsThatCannotOrShouldNotMove) {
  for (
      const char* rest :
      {// It is an output.
       R"(%y: f32[1,4,32] = concat(%a, %x) {axis=2}
                              return %y, %a)",
       // It is constant.
       R"(%b: f32[1,4,16] = eltwise(%k) {steps=[exp]}
                              %y: f32[1,4,32] = concat(%b, %x) {axis=2}
                              return %y, %a)",
       // Its runs would be short.
       R"(%r: f32[1,16,4] = reshape(%x)
                              %b: f32[1,16,4] = eltwise(%r) {steps=[exp]}
                              %y: f32[1,16,8] = concat(%b, %r) {axis=2}
                              return %y, %a)",
       // A convolution needs it dense.
       R"(%b: f32[1,4,16] = convolution(%a, %w) {strides=[1], dilations=[1], pads_begin=[0], pads_end=[0]}
                              %y: f32[1,4,32] = concat(%a, %x) {axis=2}
                              return %y, %b)"})
    EXPECT_EQ(offsets_in_output(rest), (Offsets{{"y", 0}})) << rest;
}

}  // namespace
}  // namespace tenon::passes
