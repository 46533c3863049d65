// Transposed convolution, resampling and the gradients of image ops, on values worked by hand.

#include "tenon/builder.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using enum DataType;
using enum OpKind;

Graph lone(OpKind kind, const std::vector<LogicalTensor>& inputs, const LogicalTensor& output,
           const Attributes& attributes) {
  Graph graph;
  graph.add({0, kind, inputs, {output}, attributes});
  return graph;
}

LogicalTensor line(Id id, int64_t length) { return {id, f32, Dims{1, length, 1}}; }
LogicalTensor filter(Id id, int64_t taps) { return {id, f32, Dims{taps, 1, 1}}; }

Attributes sliding(int64_t stride, Attributes others) {
  return others.set(attr::strides({stride})).set(attr::pads_begin({1})).set(attr::pads_end({0}));
}

Attributes convolving(Attributes others = {}) {
  return sliding(2, others.set(attr::dilations({1})));
}

TEST(ImageOps, ConvTransposeCropsAndExtends) {
  expect_outputs(lone(ConvTranspose, {line(0, 2), filter(1, 3), {2, f32, Dims{1}}}, line(3, 5),
                      convolving({attr::output_padding({1})})),
                 {{0, {1, 10}}, {1, {1, 2, 3}}, {2, {100}}}, {{3, {102, 113, 120, 130, 100}}});
}

TEST(ImageOps, ConvTransposeWeightsHoldAllInputChannels) {
  expect_outputs(
      lone(ConvTranspose, {{0, f32, Dims{1, 1, 4}}, {1, f32, Dims{4, 2, 1}}},
           {2, f32, Dims{1, 1, 4}},
           convolving({attr::groups(2), attr::weights_format("IOX"), attr::auto_pad("VALID")})),
      {{0, {1, 10, 100, 1000}}, {1, {1, 2, 3, 4, 5, 6, 7, 8}}}, {{2, {31, 42, 7500, 8600}}});
}

TEST(ImageOps, GradientsOfConvolutions) {
  const Numbers large{1, 2, 3, 4};
  const Numbers small{1, 10};
  const Numbers weights{1, 2, 3};
  expect_outputs(
      lone(ConvolutionBackwardData, {line(0, 2), filter(1, 3)}, line(2, 4), convolving()),
      {{0, small}, {1, weights}}, {{2, {2, 13, 20, 30}}});
  expect_outputs(
      lone(ConvTransposeBackwardData, {line(0, 4), filter(1, 3)}, line(2, 2), convolving()),
      {{0, large}, {1, weights}}, {{2, {8, 20}}});
  expect_outputs(
      lone(ConvolutionBackwardWeights, {line(0, 4), line(1, 2)}, filter(2, 3), convolving()),
      {{0, large}, {1, small}}, {{2, {20, 31, 42}}});
  expect_outputs(
      lone(ConvTransposeBackwardWeights, {line(0, 2), line(1, 4)}, filter(2, 3), convolving()),
      {{0, small}, {1, large}}, {{2, {20, 31, 42}}});
}

TEST(ImageOps, PointwiseConvolutionBetweenChannelsFirstImages) {
  for (const Dims& residual : {Dims{2, 7, 12, 11}, Dims{7, 1, 1}, Dims{11}, Dims{}}) {
    Builder b;
    const LogicalTensor y = b.convolution(b.input(f32, {2, 9, 12, 11}),
                                          b.constant(f32, {7, 9, 1, 1}), b.constant(f32, {7}),
                                          {attr::data_format("NCX"), attr::weights_format("OIX")});
    b.relu(b.add(y, b.input(f32, residual)));
    expect_matches_reference(b.finish());
  }
}

TEST(ImageOps, GradientsOfPools) {
  expect_outputs(
      lone(MaxPoolBackward, {line(0, 4), line(1, 4)}, line(2, 4), sliding(1, {attr::kernel({2})})),
      {{0, {1, 5, 5, 2}}, {1, {1, 2, 4, 8}}}, {{2, {1, 6, 8, 0}}});
  for (const bool exclude : {false, true})
    expect_outputs(lone(AvgPoolBackward, {line(0, 2), {1, s32, Dims{3}}}, line(2, 4),
                        sliding(2, {attr::kernel({3}), attr::exclude_pad(exclude)})),
                   {{0, {6, 30}}},
                   {{2, exclude ? Numbers{3, 13, 10, 10} : Numbers{2, 12, 10, 10}}});
}

TEST(ImageOps, AShapeIsNeverReadFromData) {
  const Graph graph = lone(AvgPoolBackward, {line(0, 2), {1, s32, Dims{3}}}, {2, f32},
                           sliding(2, {attr::kernel({3}), attr::exclude_pad(true)}));
  EXPECT_TRUE(fails_with(Status::invalid_shape,
                         "needs attribute src_shape or an output of known shape",
                         [&] { infer_shapes(graph); }));
}

TEST(ImageOps, InterpolateAndItsGradient) {
  const auto expect = [](const Attributes& attributes, const Numbers& expected) {
    expect_outputs(lone(Interpolate, {line(0, 2)}, line(1, std::ssize(expected)), attributes),
                   {{0, {0, 12}}}, {{1, expected}});
  };
  expect({attr::mode("linear"), attr::scales({2.4F})}, {0, 3, 9, 12});
  expect({attr::mode("linear"), attr::coordinate_transformation_mode("align_corners")},
         {0, 4, 8, 12});
  expect({attr::mode("nearest"), attr::sizes({3})}, {0, 12, 12});
  expect_outputs(
      lone(InterpolateBackward, {line(0, 2), line(1, 4)}, line(2, 2), {attr::mode("linear")}),
      {{1, {1, 4, 8, 16}}}, {{2, {6, 23}}});
}

}  // namespace
}  // namespace tenon::test
