#include <gtest/gtest.h>

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::test {
namespace {

using namespace passes;

// The ops that run on each call, with the types of their first input and result.
std::string work_in(std::string_view text) {
  const Compilation compiled =
      run_passes({lower, canonicalize, fold_quantization, expand_dequantize, fuse}, text);
  const ir::Graph& graph = compiled.graph;
  std::vector<std::string> ops;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (!ir::is_view(node.op) && !graph.output_of(node).constant)
      ops.push_back(cat(ir::name_of(node.op), " ", graph.input_of(node, 0).type, ">",
                        graph.output_of(node).type));
  }
  return join(ops);
}

constexpr std::string_view source = R"(
    %x: u8[1,4,5,6]
    %a: f32[1,4,5,6] = Dequantize(%x) {scales=[0.02], zps=[100]})";
constexpr std::string_view unpadded = "strides=[1,1], pads_begin=[0,0], pads_end=[0,0]";
constexpr std::string_view padded = "strides=[1,1], pads_begin=[1,1], pads_end=[0,0]";

std::string convolution(std::string_view weight_attributes) {
  return cat(source, "\n%w: const s8[2,4,2,2]\n%b: f32[2,4,2,2] = Dequantize(%w) {",
             weight_attributes, "}\n", "%c: f32[1,2,5,6] = Convolution(%a, %b) {", padded,
             R"(, dilations=[1,1], data_format="NCX", weights_format="OIX"})");
}

TEST(FoldQuantization, MakesOneKernelOfAConvolutionWithAResidualOfItsOwnScale) {
  EXPECT_EQ(work_in(convolution(R"(scales=[0.01,0.02], qtype="per_channel", axis=0)") + R"(
                %r: s8[1,2,5,6]
                %d: f32[1,2,5,6] = Dequantize(%r) {scales=[0.03], zps=[-4]}
                %s: f32[1,2,5,6] = Add(%c, %d)
                %t: f32[1,2,5,6] = ReLU(%s)
                %y: u8[1,2,5,6] = Quantize(%t) {scales=[0.125]})"),
            "convolution u8>u8");
}

TEST(FoldQuantization, LeavesScalesThatVaryWithinASumInFloats) {
  EXPECT_EQ(work_in(convolution(R"(scales=[0.01,0.02,0.03,0.04], qtype="per_channel", axis=1)")),
            "eltwise u8>f32, convolution f32>f32");
}

TEST(FoldQuantization, CorrectsForZeroPointsOfWeightsAndOfRunTime) {
  EXPECT_EQ(work_in(R"(
                %x: s8[3,8]
                %s: f32[3]
                %z: s8[3]
                %w: const u8[8,5]
                %a: f32[3,8] = DynamicDequantize(%x, %s, %z) {qtype="per_channel", axis=0}
                %b: f32[8,5] = Dequantize(%w) {scales=[0.01], zps=[120]}
                %y: f32[3,5] = MatMul(%a, %b))"),
            "eltwise s8>f32, matmul s8>f32");
}

TEST(FoldQuantization, SeesThroughCastsAndViewsAndServesEachUser) {
  EXPECT_EQ(work_in(cat(source, R"(
                %w: const s8[18]
                %b: f32[18] = Dequantize(%w) {scales=[0.01]}
                %m: f32[3,6] = StaticReshape(%b) {shape=[3,6], special_zero=false}
                %h: bf16[1,4,5,6] = TypeCast(%a)
                %n: bf16[3,6] = TypeCast(%m)
                %y: bf16[1,4,5,3] = MatMul(%h, %n) {transpose_b=true}
                %v: f32[1,4,5,6] = Tanh(%a))")),
            "matmul u8>bf16, eltwise u8>f32");
}

TEST(FoldQuantization, KeepsGroupedWeightsCompressed) {
  EXPECT_EQ(work_in(R"(
                %x: f32[2,16]
                %w: const u4[5,16]
                %s: const f32[5,2]
                %b: f32[5,16] = DynamicDequantize(%w, %s) {qtype="per_group", group_shape=[1,8]}
                %y: f32[2,5] = MatMul(%x, %b) {transpose_b=true})"),
            "compressed_matmul f32>f32");
}

TEST(FoldQuantization, PoolsCodesOnlyWhereThatIsTheSame) {
  EXPECT_EQ(work_in(cat(source, "\n%y: f32[1,4,5,6] = MaxPool(%a) {kernel=[2,2], ", padded, "}")),
            "pool u8>f32");
  EXPECT_EQ(
      work_in(cat(source, "\n%y: f32[1,3,4,6] = AvgPool(%a) {kernel=[2,2], exclude_pad=false, ",
                  unpadded, "}")),
      "pool u8>f32");
  EXPECT_EQ(
      work_in(cat(source, "\n%y: f32[1,4,5,6] = AvgPool(%a) {kernel=[2,2], exclude_pad=false, ",
                  padded, "}")),
      "eltwise u8>f32, pool f32>f32");
  EXPECT_EQ(work_in(cat("%x: s8[1,4,5,6]\n%a: f32[1,4,5,6] = Dequantize(%x) {scales=[-0.02]}\n%y: "
                        "f32[1,4,5,6] = MaxPool(%a) {kernel=[2,2], ",
                        padded, "}")),
            "eltwise s8>f32, pool f32>f32");
}

TEST(FoldQuantization, TakesScalesForNoRows) {
  EXPECT_NO_THROW(work_in(R"(
      %x: s8[0,4], %s: f32[0,1], %w: s8[4,3]
      %a: f32[0,4] = DynamicDequantize(%x, %s) {axis=-1, qtype="per_row"}
      %b: f32[4,3] = Dequantize(%w) {scales=[0.01]}
      %y: f32[0,3] = MatMul(%a, %b))"));
}

TEST(FoldQuantization, ConcatenatesCodesAndRequantisesOnlyPartsOfAnotherScale) {
  EXPECT_EQ(work_in(cat(source, R"(
                %v: s8[1,4,5,6]
                %b: f32[1,4,5,6] = Dequantize(%v) {scales=[0.04]}
                %c: f32[2,4,5,6] = Concat(%a, %b) {axis=0}
                %y: u8[2,4,5,6] = Quantize(%c) {scales=[0.02], zps=[100]})")),
            "eltwise s8>u8, concat u8>u8");
}

}  // namespace
}  // namespace tenon::test
