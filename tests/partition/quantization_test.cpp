#include <gtest/gtest.h>

#include "kernels/processor.hpp"
#include "tenon/tenon.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;

TEST(Quantization, SumsOfBytesDoNotSaturate) {
  // Large enough to reach oneDNN's kernels, where they are right.
  Builder b;
  const auto x = b.input(u8, {1, 12, 12, 2});
  const auto w = b.constant(s8, {2, 2, 2, 16});
  const auto v = b.constant(s8, {2, 1});
  const auto image = b.dequantize(x, 1);
  const auto convolved = b.convolution(image, b.dequantize(w, 1));
  const auto product = b.matmul(image, b.dequantize(v, 1));
  expect_outputs(b.finish(), {{x.id, {255}}, {w.id, {127}}, {v.id, {127}}},
                 {{convolved.id, {4 * 64770}}, {product.id, {64770}}});
}

TEST(Quantization, PaddingHoldsTheZeroPoint) {
  for (const bool at_run_time : {false, true}) {
    Builder b;
    const auto x = b.input(u8, {1, 3, 1});
    const auto w = b.constant(s8, {3, 1, 1});
    const auto scale = b.input(f32, {1});
    const auto zero = b.input(u8, {1});
    const auto real =
        at_run_time ? b.op(OpKind::DynamicDequantize, {x, scale, zero}) : b.dequantize(x, 1, 100);
    const auto y =
        b.convolution(real, b.dequantize(w, 1), {}, {attr::pads_begin({1}), attr::pads_end({1})});
    TensorNumbers given{{x.id, {101, 102, 103}}, {w.id, {1}}};
    if (at_run_time) given.insert({{scale.id, {1}}, {zero.id, {100}}});
    expect_outputs(b.finish(), given, {{y.id, {3, 6, 5}}});
  }
}

TEST(Quantization, QuantizeThenDequantizeStillRoundsAndSaturates) {
  Builder b;
  const auto x = b.input(f32, {5});
  const auto y = b.dequantize(b.quantize(x, s8, 0.5F), 0.5F);
  const auto z = b.dequantize(b.quantize(x, f8_e4m3, 1), 1);
  expect_outputs(b.finish(), {{x.id, {0.25, 0.75, -1.1, 100, -1000}}},
                 {{y.id, {0, 1, -1, 63.5, -64}}, {z.id, {0.25, 0.75, -1.125, 96, nan}}});
}

TEST(Quantization, ReluStaysWhereTheZeroPointOrTheSignOfTheScaleNeedsIt) {
  Builder b;
  const auto x = b.input(f32, {2});
  const auto shifted = b.quantize(b.relu(x), u8, 1, 10);
  const auto negated = b.quantize(b.relu(x), u8, -1);
  expect_outputs(b.finish(), {{x.id, {-3, 4}}}, {{shifted.id, {10, 14}}, {negated.id, {0, 0}}});
}

TEST(Quantization, AResidualHasAScaleOfItsOwn) {
  Builder b;
  const auto x = b.input(u8, {1, 2});
  const auto w = b.constant(s8, {2, 2});
  const auto r = b.input(s8, {1, 2});
  const auto product = b.matmul(b.dequantize(x, 0.5F, 1), b.dequantize(w, 2));
  const auto y = b.quantize(b.add(product, b.dequantize(r, 4, -2)), u8, 2, 100);
  expect_outputs(b.finish(), {{x.id, {3, 5}}, {w.id, {1, 2, 3, -4}}, {r.id, {-7, 1}}},
                 {{y.id, {97, 100}}});
}

TEST(Quantization, OneScaleServesCompressedWeightsOfSeveralWidths) {
  Builder b;
  const auto x = b.input(f32, {2, 32});
  for (const int64_t columns : {3, 14, 1})
    b.matmul(x, b.dequantize(b.constant(s8, {32, columns}), 0.01F, 3));
  expect_matches_reference(b.finish());
}

TEST(Quantization, EveryUserOfACastDequantizeSeesItRounded) {
  Builder b;
  const auto codes = b.input(s8, {4, 8});
  const auto x = b.cast(b.dequantize(codes, 1.2345F), bf16);
  const auto y = b.subtract(x, b.op(OpKind::ReduceMax, {b.output(x)}, {attr::axes({0})}));
  expect_outputs(b.finish(), {{codes.id, {99}}}, {{y.id, {0}}});
}

TEST(Quantization, KeepsNoFloatCopyOfCompressedWeights) {
  constexpr int64_t depth = 256;
  constexpr int64_t columns = 128;
  Builder b;
  const auto x = b.input(f32, {1, depth});
  const auto w = b.constant(u4, {depth, columns});
  const auto scales = b.constant(f32, {depth / 128, columns});
  const auto y = b.matmul(x, b.op(OpKind::DynamicDequantize, {w, scales},
                                  {attr::qtype("per_group"), attr::group_shape({128, 1})}));
  const Partition layer = partition(b.finish(), Policy::fusion).at(0);

  const std::vector<uint8_t> codes(w.bytes(), 0x11);
  const std::vector<float> ones(100 * depth, 1);
  const Constants weights{{w, codes}, {scales, ones}};
  for (const int64_t rows : {1, 100}) {
    std::vector<float> result(rows * columns);
    layer.compile({{x.id, f32, Dims{rows, depth}}})
        .execute({{x.id, ones}, {y.id, result}}, weights);
    EXPECT_EQ(result.back(), depth);
    EXPECT_LT(weights.packed_bytes(), w.bytes() * 5 / 4);
  }
}

TEST(Quantization, RoundsActivationsOnlyWhenAsked) {
  for (const DataType type : {u4, s4, s8}) {
    Builder b;
    const Dims groups{5, 70};
    const auto weights =
        b.op(OpKind::DynamicDequantize,
             {b.constant(type, {200, 70}), b.constant(f32, groups), b.constant(type, groups)},
             {attr::qtype("per_group"), attr::group_shape({40, 1})});
    const auto y = b.swish(b.matmul(b.input(f32, {29, 200}), weights));
    const Graph graph = b.finish();
    const tools::Tensors inputs = inputs_for(graph);
    const reference::Array expected = tools::reference_outputs(graph, inputs).at(y.id);
    const auto error = [&](const Options& options) {
      return relative_error(expected, run_guarded(graph, inputs, Policy::max, options).at(y.id));
    };
    EXPECT_LT(error({}), 1e-4);
    const double rounded = error({.int8_activations = true});
    EXPECT_LT(rounded, 0.03);
    const Isa isa = kernels::best_isa();
    EXPECT_EQ(rounded > 1e-4, isa >= Isa::avx512_vnni || (isa == Isa::avx2 && type != s8));
  }
}

TEST(Quantization, SumsTheLargestRoundedActivationsWithoutOverflow) {
  constexpr int64_t rows = 7;
  constexpr int64_t depth = 136;
  constexpr int64_t columns = 18;
  Builder b;
  const auto x = b.input(f32, {rows, depth});
  const auto w = b.constant(u4, {depth, columns});
  const auto scales = b.constant(f32, {1, columns});
  const auto y = b.matmul(x, b.op(OpKind::DynamicDequantize, {w, scales},
                                  {attr::qtype("per_group"), attr::group_shape({depth, 1})}));
  const std::vector<float> values(rows * depth, -127);
  const std::vector<uint8_t> codes(w.bytes(), 0xff);
  const std::vector<float> ones(columns, 1);
  const Constants weights{{w, codes}, {scales, ones}};
  std::vector<float> result(rows * columns);
  partition(b.finish(), Policy::max, {.int8_activations = true})
      .at(0)
      .compile()
      .execute({{x.id, values}, {y.id, result}}, weights);
  EXPECT_EQ(result, std::vector<float>(rows * columns, -127 * 15 * depth));
}

TEST(Quantization, RefusesScalesThatDoNotFit) {
  Builder b;
  const auto x = b.input(f32, {2, 3});
  EXPECT_TRUE(fails_with(Status::invalid_op, "scales that can be divided by",
                         [&] { b.quantize(x, u8, 0); }));
  EXPECT_TRUE(fails_with(Status::invalid_shape, "expected 3 scales, found 2", [&] {
    b.op(OpKind::Quantize, {x}, {attr::qtype("per_channel"), attr::scales({1, 2})});
  }));
}

}  // namespace
}  // namespace tenon::test
