#include "interface/dims.hpp"
#include "tenon/builder.hpp"
#include "tests/support/errors.hpp"

namespace tenon {
namespace {

using enum OpKind;
using test::fails_with;

TEST(Dims, BroadcastsByNumPysRule) {
  EXPECT_EQ(broadcast({2, 1, 4}, {3, 1}), (Dims{2, 3, 4}));
  EXPECT_EQ(broadcast({1}, {0}), Dims{0});
  EXPECT_EQ(broadcast({2}, {3}), std::nullopt);
  EXPECT_EQ(broadcast_strides({3, 1}, {5, 1}, 3), (Dims{0, 5, 0}));
}

TEST(Dims, OrdersMoveAxes) {
  EXPECT_EQ(moving_axis(4, 1, 3), (Dims{0, 2, 3, 1}));
  EXPECT_EQ(inverse({0, 2, 3, 1}), (Dims{0, 3, 1, 2}));
  EXPECT_EQ(memory_order({2, 3, 4}, {12, 1, 3}), (Dims{0, 2, 1}));
  EXPECT_EQ(strides_in_order({2, 3, 4}, {0, 2, 1}), (Dims{12, 1, 3}));
}

TEST(Dims, SizesCountGapsAndHalfBytes) {
  EXPECT_EQ(span_of({2, 3}, {10, 2}), 15);
  EXPECT_EQ(span_of({2, 0}, {10, 2}), 0);
  EXPECT_EQ(bytes_of(DataType::u4, 5), 3);
  EXPECT_TRUE(fails_with(Status::invalid_shape, "more than 2^56",
                         [] { element_count({1L << 32, 1L << 32}); }));
}

TEST(Dims, StridesOfUnitAxesMeanNothing) {
  EXPECT_TRUE(is_dense({2, 1, 3}, {3, 99, 1}));
  EXPECT_FALSE(may_overlap({2, 1, 3}, {3, 0, 1}));
  EXPECT_TRUE(may_overlap({2, 3}, {0, 1}));
  EXPECT_TRUE(may_overlap({2, 3}, {2, 1}));
}

TEST(Dims, ReshapesOnlyEvenlySpacedAxes) {
  EXPECT_EQ(reshaped_strides({2, 6}, {10, 1}, {2, 2, 3}), (Dims{10, 3, 1}));
  EXPECT_EQ(reshaped_strides({2, 3}, {6, 2}, {3, 2}), (Dims{4, 2}));
  EXPECT_EQ(reshaped_strides({2, 6}, {10, 1}, {12}), std::nullopt);
  EXPECT_EQ(reshaped_strides({2, 3}, {1, 2}, {6}), std::nullopt);
}

Dims inferred(OpKind kind, const std::vector<Dims>& shapes, const Attributes& attributes = {}) {
  Builder builder;
  std::vector<LogicalTensor> inputs;
  for (const Dims& shape : shapes) inputs.push_back(builder.input(DataType::f32, shape));
  return builder.op(kind, inputs, attributes).shape.value();
}

testing::AssertionResult refuses(std::string_view why, OpKind kind, const std::vector<Dims>& shapes,
                                 const Attributes& attributes = {}) {
  return fails_with(Status::invalid_shape, why, [&] { inferred(kind, shapes, attributes); });
}

// The same stride and padding along two axes.
Attributes window(int64_t stride, int64_t pad, Attributes others = {}) {
  if (others.find(attr::dilations.name) == nullptr) others.set(attr::dilations({1, 1}));
  return others.set(attr::strides({stride, stride}))
      .set(attr::pads_begin({pad, pad}))
      .set(attr::pads_end({pad, pad}));
}

TEST(Inference, MatMulFollowsNumPy) {
  EXPECT_EQ(inferred(MatMul, {{5, 1, 2, 3}, {7, 3, 4}}), (Dims{5, 7, 2, 4}));
  EXPECT_EQ(inferred(MatMul, {{3, 2}, {4, 3}}, {attr::transpose_a(true), attr::transpose_b(true)}),
            (Dims{2, 4}));
  EXPECT_EQ(inferred(MatMul, {{3}, {7, 3, 4}}), (Dims{7, 4}));
  EXPECT_EQ(inferred(MatMul, {{3}, {3}}), Dims{});
  EXPECT_TRUE(refuses("(MatMul): cannot multiply [2,3] by [4,5]", MatMul, {{2, 3}, {4, 5}}));
  EXPECT_TRUE(refuses("bias [5] does not broadcast", MatMul, {{2, 3}, {3, 4}, {5}}));
}

TEST(Inference, GivesTheStemOfResNet) {
  EXPECT_EQ(inferred(Convolution, {{1, 3, 224, 224}, {64, 3, 7, 7}},
                     window(2, 3, {attr::data_format("NCX"), attr::weights_format("OIX")})),
            (Dims{1, 64, 112, 112}));
  EXPECT_EQ(inferred(MaxPool, {{1, 112, 112, 64}}, window(2, 1, {attr::kernel({3, 3})})),
            (Dims{1, 56, 56, 64}));
}

TEST(Inference, ConvolutionHeedsDilationAndGroups) {
  const std::vector<Dims> shapes{{1, 10, 9, 4}, {3, 3, 2, 6}};
  EXPECT_EQ(inferred(Convolution, shapes, window(1, 0, {attr::dilations({2, 3}), attr::groups(2)})),
            (Dims{1, 6, 3, 6}));
  EXPECT_TRUE(refuses("expected weights with 4 input channels", Convolution, shapes, window(1, 0)));
  EXPECT_TRUE(
      refuses("3 groups do not divide", Convolution, shapes, window(1, 0, {attr::groups(3)})));
  EXPECT_TRUE(
      refuses("expected strides from 1", Convolution, shapes, window(0, 0, {attr::groups(2)})));
}

TEST(Inference, AutoPadOverridesThePads) {
  const auto with = [](const char* auto_pad) {
    return inferred(Convolution, {{1, 7, 8, 2}, {3, 3, 2, 4}},
                    window(2, 5, {attr::auto_pad(auto_pad)}));
  };
  EXPECT_EQ(with("SAME_UPPER"), (Dims{1, 4, 4, 4}));
  EXPECT_EQ(with("SAME_LOWER"), (Dims{1, 4, 4, 4}));
  EXPECT_EQ(with("VALID"), (Dims{1, 3, 3, 4}));
}

TEST(Inference, CeilKeepsAPartialWindow) {
  Attributes attributes = window(2, 0, {attr::kernel({3, 3})});
  EXPECT_EQ(inferred(MaxPool, {{1, 112, 7, 8}}, attributes), (Dims{1, 55, 3, 8}));
  EXPECT_EQ(inferred(MaxPool, {{1, 112, 7, 8}}, attributes.set(attr::rounding_type("ceil"))),
            (Dims{1, 56, 3, 8}));
  EXPECT_TRUE(refuses("does not fit the padded input", MaxPool, {{1, 2, 2, 8}}, attributes));
}

TEST(Inference, ReshapeFillsInZeroAndMinusOne) {
  const auto to = [](Dims shape) {
    return Attributes{attr::shape(std::move(shape)), attr::special_zero(true)};
  };
  EXPECT_EQ(inferred(StaticReshape, {{2, 3, 4}}, to({0, -1})), (Dims{2, 12}));
  EXPECT_TRUE(refuses("only one extent may be -1", StaticReshape, {{6}}, to({-1, -1})));
  EXPECT_TRUE(refuses("numbers of elements differ", StaticReshape, {{6}}, to({4, -1})));
}

TEST(Inference, AxesMayCountFromTheEnd) {
  EXPECT_EQ(inferred(Concat, {{2, 3}, {2, 0}, {2, 4}}, {attr::axis(-1)}), (Dims{2, 7}));
  EXPECT_EQ(inferred(StaticTranspose, {{2, 3, 4}}, {attr::order({-1, 0, 1})}), (Dims{4, 2, 3}));
  EXPECT_EQ(inferred(ReduceSum, {{2, 3, 4}}, {attr::axes({0, -1}), attr::keep_dims(true)}),
            (Dims{1, 3, 1}));
  EXPECT_TRUE(refuses("axis 2 is out of range for rank 2", SoftMax, {{2, 3}}, {attr::axis(2)}));
  EXPECT_TRUE(refuses("names an axis twice", StaticTranspose, {{2, 3}}, {attr::order({1, -1})}));
}

}  // namespace
}  // namespace tenon
