#include <cmath>
#include <format>
#include <numbers>

#include "backend/text_form.hpp"
#include "kernels/reference/evaluate.hpp"
#include "tests/support/arrays.hpp"

// Everything else is compared with the reference, so it is compared with values worked out by hand.
namespace tenon::test {
namespace {

using enum DataType;
using reference::round_to;

testing::AssertionResult gives(std::string_view text, const std::vector<Numbers>& inputs,
                               const Numbers& expected) {
  const ir::Graph graph = ir::parse(text);
  std::vector<reference::Array> arrays;
  for (const ir::Port& port : graph.inputs())
    arrays.emplace_back(graph.value(port.value).shape, inputs.at(arrays.size()));
  return each_is_close(expected, reference::evaluate(graph, std::move(arrays))[0].data);
}

TEST(Reference, RoundsToEvenAndSaturates) {
  EXPECT_EQ(round_to(bf16, 257), 256);
  EXPECT_EQ(round_to(bf16, 259), 260);
  EXPECT_EQ(round_to(f16, 65519), 65504);
  EXPECT_EQ(round_to(f16, 65520), inf);
  EXPECT_EQ(round_to(f16, 4e-8), 0x1p-24);
  EXPECT_EQ(round_to(s8, 2.5), 2);
  EXPECT_EQ(round_to(s8, -200), -128);
  EXPECT_EQ(round_to(u8, nan), 0);
}

TEST(Reference, MeasuresErrorAndNoticesALostNan) {
  EXPECT_DOUBLE_EQ(relative_error(tiled({2}, {3, 4}), tiled({2}, {3, 5})), 0.2);
  EXPECT_EQ(relative_error(tiled({2}, {nan, 1}), tiled({2}, {nan, 1})), 0);
  EXPECT_EQ(relative_error(tiled({2}, {nan, 1}), tiled({2}, {0, 1})), inf);
  EXPECT_EQ(relative_error(tiled({2}, {0, 1}), tiled({2}, {nan, 1})), inf);
}

TEST(Reference, KnowsTheActivations) {
  const std::map<std::string, Numbers> at_minus_one_and_two{
      {"Sigmoid(%x)", {0.268941, 0.880797}},
      {"Tanh(%x)", {-0.761594, 0.964028}},
      {"GELU(%x)", {-0.158655, 1.954500}},
      {R"(GELU(%x) {mode="gelu_tanh"})", {-0.158808, 1.954598}},
      {"Mish(%x)", {-0.303401, 1.943959}},
      {"HardSwish(%x)", {-1.0 / 3, 5.0 / 3}},
      {"HardSigmoid(%x) {alpha=0.3, beta=0.5}", {0.2, 1}},
      {"Elu(%x) {alpha=2}", {-1.264241, 2}},
      {"SoftPlus(%x) {beta=2}", {0.063464, 2.009075}},
      {"Pow(%x) {beta=3}", {-1, 8}},
      {"Log(%x)", {nan, std::numbers::ln2}}};
  for (const auto& [op, expected] : at_minus_one_and_two)
    EXPECT_TRUE(gives("%x: f32[2]\n%y: f32[2] = " + op, {{-1, 2}}, expected)) << op;
}

TEST(Reference, MultipliesMatrices) {
  EXPECT_TRUE(gives(R"(
      %a: f32[2,3], %b: f32[2,3], %bias: f32[2]
      %y: f32[2,2] = MatMul(%a, %b, %bias) {transpose_b=true})",
                    {{1, 2, 3, 4, 5, 6}, {1, 0, -1, 2, 1, 0}, {10, 20}}, {8, 24, 8, 33}));
}

TEST(Reference, ConvolvesInGroupsWithDilation) {
  EXPECT_TRUE(gives(R"(
      %x: f32[1,2,3], %w: f32[2,1,2]
      %y: f32[1,2,2] = Convolution(%x, %w) {strides=[1], dilations=[2], pads_begin=[1], pads_end=[0], groups=2, data_format="NCX", weights_format="OIX"})",
                    {{1, 2, 3, 4, 5, 6}, {1, 10, 2, -1}}, {20, 31, -5, 2}));
}

TEST(Reference, Normalises) {
  const std::map<std::string, Numbers> of_1_3_2_6{
      {"LayerNorm(%x) {keep_stats=false, use_affine=false, epsilon=3}",
       {-0.5, 0.5, -0.755929, 0.755929}},
      {"RMSNorm(%x) {epsilon=4}", {1.0 / 3, 1, 0.408248, 1.224745}},
      {"GroupNorm(%x) {groups=2, keep_stats=false, use_affine=false, epsilon=0}", {-1, -1, 1, 1}},
      {"SoftMax(%x) {axis=2}", {0.119203, 0.880797, 0.017986, 0.982014}},
      {"LogSoftmax(%x) {axis=1}", {-1.313262, -3.048587, -0.313262, -0.048587}}};
  for (const auto& [op, expected] : of_1_3_2_6)
    EXPECT_TRUE(gives("%x: f32[1,2,2]\n%y: f32[1,2,2] = " + op, {{1, 3, 2, 6}}, expected)) << op;
}

TEST(Reference, Reduces) {
  const std::map<std::string, Numbers> of_columns{
      {"L1", {7, 17}},  {"L2", {5, 13}},     {"Max", {3, 12}}, {"Mean", {-0.5, 8.5}},
      {"Min", {-4, 5}}, {"Prod", {-12, 60}}, {"Sum", {-1, 17}}};
  for (const auto& [kind, expected] : of_columns)
    EXPECT_TRUE(gives(std::format("%x: f32[2,2]\n%y: f32[2] = Reduce{}(%x) {{axes=[0]}}", kind),
                      {{3, 5, -4, 12}}, expected))
        << kind;
}

TEST(Reference, TransposesAndJoins) {
  EXPECT_TRUE(gives(R"(
      %x: f32[1,2,3], %z: f32[3,1,1]
      %t: f32[3,1,2] = StaticTranspose(%x) {order=[2,0,1]}
      %y: f32[3,1,3] = Concat(%t, %z) {axis=-1})",
                    {{1, 2, 3, 4, 5, 6}, {7, 8, 9}}, {1, 4, 7, 2, 5, 8, 3, 6, 9}));
}

}  // namespace
}  // namespace tenon::test
