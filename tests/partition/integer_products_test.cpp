// Batch matmuls in each arithmetic, and the other ops on s16.

#include <algorithm>

#include <gmock/gmock.h>

#include "interface/text.hpp"
#include "tests/support/answers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"
#include "tools/support/session.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A MatMul that is alone in its partition gets floats.
constexpr std::array fusing_policies{Policy::fusion, Policy::max};

// The kernels that run on every call, as "op implementation".
std::vector<std::string> kernels_of(const Graph& graph) {
  const tools::Tensors inputs = inputs_for(graph);
  const tools::Session session(graph, inputs, Policy::max);
  std::vector<std::string> names;
  for (const auto& step : session.steps())
    for (const KernelInfo& kernel : step.code.kernels())
      if (!kernel.hoisted) names.push_back(cat(kernel.op, " ", kernel.implementation));
  EXPECT_THAT(names, Each(Not(HasSubstr("reference"))));
  return names;
}

TEST(BatchMatmul, GivesLiteRtsAnswers) {
  const auto cases = stored_answers("batch_matmul");
  ASSERT_EQ(cases.size(), 20);
  for (const auto& [name, answer] : cases) {
    SCOPED_TRACE(name);
    const bool hybrid = name.contains("symmetric");
    const DataType type = hybrid ? f32 : data_type_named(name.substr(0, name.find(' '))).value();
    const auto scale = [&](size_t i) { return static_cast<float>(answer.at("scales").data[i]); };
    const auto zero = [&](int64_t i) { return answer.at("zeros").integer(i); };
    const Attributes adjoints{attr::transpose_a(answer.at("adjoints").data[0] != 0),
                              attr::transpose_b(answer.at("adjoints").data[1] != 0)};
    Builder b;
    const auto left = b.input(type, answer.at("left").shape);
    const auto right = b.constant(hybrid ? s8 : type, answer.at("right").shape);
    const auto real = [&](const LogicalTensor& side, int i) {
      return side.type == f32 ? side : b.dequantize(side, scale(i), zero(i));
    };
    const auto weights = real(right, 1);
    auto y = hybrid ? b.hybrid_matmul(left, weights, name.starts_with("symmetric"), adjoints)
                    : b.matmul(real(left, 0), weights, {}, adjoints);
    if (type != f32) y = b.quantize(y, type, scale(2), zero(2));
    const Graph graph = from_json(to_json(b.finish()));

    const tools::Tensors inputs =
        inputs_for(graph, {{left.id, answer.at("left").data}, {right.id, answer.at("right").data}});
    const auto close =
        testing::Pointwise(testing::DoubleNear(type == f32 ? 1e-5 : 1), answer.at("result").data);
    EXPECT_THAT(tools::reference_outputs(graph, inputs).at(y.id).data, close);
    for (const Policy policy : all_policies)
      EXPECT_THAT(run_guarded(graph, inputs, policy).at(y.id).data, close) << name_of(policy);

    // The weights are packed, and summed, only once.
    const std::vector<std::string> kernels = kernels_of(graph);
    EXPECT_THAT(kernels, Contains(StartsWith("matmul ")).Times(1));
    const int left_copies = adjoints[attr::transpose_a] ? 1 : 0;
    EXPECT_THAT(kernels, Contains(StartsWith("pack ")).Times(testing::Le(left_copies)));
  }
}

TEST(BatchMatmul, SumsOfS16DoNotOverflow) {
  Builder b;
  const auto x = b.input(s16, {1, 4096});
  const auto w = b.constant(s16, {4096, 2});
  const auto y = b.quantize(b.matmul(b.dequantize(x, 1), b.dequantize(w, 1)), s16, 0x1p27F);
  const Graph graph = b.finish();
  for (const Policy policy : fusing_policies) {
    const auto times = [&](double code) {
      const tools::Tensors inputs = inputs_for(graph, {{x.id, {code}}, {w.id, {-32768, 32767}}});
      return run_guarded(graph, inputs, policy).at(y.id).data;
    };
    EXPECT_EQ(times(-32768), (Numbers{32767, -32767}));
    EXPECT_EQ(times(32767), (Numbers{-32767, 32766}));
  }
}

TEST(BatchMatmul, SumsOfS16AreExactWhereTheyCancel) {
  Numbers weights(4096, 32767);
  std::ranges::fill(std::span(weights).subspan(2048), -32767);
  weights[1000] = 32766;
  Builder b;
  const auto x = b.input(s16, {1, 4096});
  const auto w = b.constant(s16, {4096, 1});
  const auto y = b.quantize(b.matmul(b.dequantize(x, 1), b.dequantize(w, 1)), s16, 1);
  const Graph graph = b.finish();
  const tools::Tensors inputs = inputs_for(graph, {{x.id, {32767}}, {w.id, weights}});
  for (const Policy policy : fusing_policies)
    EXPECT_EQ(run_guarded(graph, inputs, policy).at(y.id).data, Numbers{-32767});
}

TEST(BatchMatmul, AttentionOfS16StaysRight) {
  Builder b;
  const auto real = [&] { return b.dequantize(b.input(s16, {2, 40, 16}), 0x1p-15F); };
  const auto queries = real();
  const auto scores = b.matmul(queries, real(), {}, {attr::transpose_b(true)});
  const auto weights = b.op(SoftMax, {scores}, {attr::axis(-1)});
  b.matmul(weights, real());
  expect_matches_reference(b.finish());
}

TEST(QuantizationParameters, FitEachRow) {
  for (const bool symmetric : {true, false}) {
    Builder b;
    const auto x = b.input(f32, {4, 2});
    const auto found = b.results(2, QuantizationParameters, {x}, {attr::symmetric(symmetric)});
    const Graph graph = b.finish();
    expect_outputs(graph, {{x.id, {0, 0, -127, 383, 1, 255, -510, -2}}},
                   {{found[0].id, symmetric ? Numbers{1, 383.0 / 127, 255.0 / 127, 510.0 / 127}
                                            : Numbers{1, 2, 1, 2}},
                    {found[1].id, symmetric ? Numbers{0} : Numbers{0, -65, -128, 127}}});
    EXPECT_EQ(kernels_of(graph).size(), 1);
  }
}

TEST(QuantizationParameters, RefuseAnAxisThatIsNotThere) {
  Builder b;
  const auto x = b.input(f32, {4, 2});
  EXPECT_TRUE(fails_with(Status::invalid_shape, "axis",
                         [&] { b.op(QuantizationParameters, {x}, {attr::axis(2)}); }));
}

TEST(HybridMatmul, KeepsZerosAndNanToTheirRows) {
  for (const bool symmetric : {true, false}) {
    Builder b;
    const auto x = b.input(f32, {3, 2});
    const auto w = b.constant(s8, {2, 1});
    const auto y = b.hybrid_matmul(x, b.dequantize(w, 0.5F), symmetric);
    expect_outputs(b.finish(), {{x.id, {0, 0, 1, nan, 3, 0}}, {w.id, {-128, 127}}},
                   {{y.id, {0, nan, -192}}});
  }
}

TEST(HybridMatmul, TakesVectorsAndScalesForEachColumn) {
  for (const Dims& shape : {Dims{70}, Dims{3, 19, 70}}) {
    Builder b;
    const auto x = b.input(f32, shape);
    const auto w = b.op(Dequantize, {b.constant(s8, {70, 3})},
                        {attr::scales({0.1F, 0.2F, 0.7F}), attr::qtype("per_channel")});
    b.hybrid_matmul(x, w, false);
    const Graph graph = b.finish();
    expect_matches_reference(graph);
    EXPECT_THAT(kernels_of(graph), Contains(StartsWith("matmul ")).Times(1));
  }
}

TEST(S16, QuantizeRoundsAndSaturates) {
  Builder b;
  const auto x = b.input(f32, {7});
  const auto codes = b.output(b.quantize(x, s16, 2));
  const auto y = b.dequantize(codes, 2);
  expect_outputs(b.finish(), {{x.id, {1, 3, -601, 7e4, -7e4, inf, -inf}}},
                 {{codes.id, {0, 2, -300, 32767, -32768, 32767, -32768}},
                  {y.id, {0, 4, -600, 65534, -65536, 65534, -65536}}});
}

TEST(S16, ConvolvesForwardAndBackward) {
  Builder b;
  const auto x = b.input(s16, {1, 3, 1});
  const auto w = b.constant(s16, {3, 1, 1});
  const auto image = b.dequantize(x, 1);
  const auto weights = b.dequantize(w, 0.5F);
  const auto window = [](const Attribute& shape) {
    return Attributes{attr::strides({1}), attr::dilations({1}), attr::pads_begin({1}),
                      attr::pads_end({1}), shape};
  };
  const auto y = b.op(Convolution, {image, weights}, window(attr::groups(1)));
  const auto dx =
      b.op(ConvolutionBackwardData, {image, weights}, window(attr::dst_shape({1, 3, 1})));
  const auto dw =
      b.op(ConvolutionBackwardWeights, {image, image}, window(attr::weights_shape({3, 1, 1})));
  const Graph graph = b.finish();
  expect_outputs(
      graph, {{x.id, {1000, -2000, 3000}}, {w.id, {200, 400, -800}}},
      {{y.id, {1e6, -15e5, 4e5}}, {dx.id, {0, -5e5, 14e5}}, {dw.id, {-8e6, 14e6, -8e6}}});
  EXPECT_THAT(kernels_of(graph), Contains(HasSubstr("simd:convolution")));
}

TEST(S16, GroupsAndZeroPointsRunInFloats) {
  for (const auto& [groups, zero] : {std::pair(4, 0), std::pair(1, 900)}) {
    Builder b;
    const auto x = b.dequantize(b.input(s16, {1, 6, 5, 4}), 0x1p-15F, zero);
    const auto w = b.dequantize(b.constant(s16, {3, 3, 4 / groups, 4}), 0x1p-15F);
    b.convolution(x, w, {}, {attr::groups(groups)});
    const Graph graph = b.finish();
    expect_matches_reference(graph);
    EXPECT_FALSE(kernels_of(graph).empty());
  }
}

TEST(S16, PoolsCodes) {
  Builder b;
  const auto x = b.input(s16, {1, 4, 1});
  const auto real = b.dequantize(x, 0.25F);
  const auto largest = b.quantize(b.max_pool(real, {2}), s16, 0.25F);
  const auto mean = b.quantize(b.avg_pool(real, {2}), s16, 0.25F);
  const Graph graph = b.finish();
  expect_outputs(graph, {{x.id, {-32768, -32766, 32767, 1001}}},
                 {{largest.id, {-32766, 32767}}, {mean.id, {-32767, 16884}}});
  EXPECT_THAT(kernels_of(graph), Each(StartsWith("pool ")));
}

}  // namespace
}  // namespace tenon::test
