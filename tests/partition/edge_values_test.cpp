// Layouts and numbers at which fast kernels tend to part from the definition of an op.

#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

TEST(Layouts, WindowsWhollyInPaddingGiveTheBias) {
  Builder g;
  const auto x = g.input(f32, {1, 1, 1}), w = g.constant(f32, {1, 1, 1}),
             bias = g.constant(f32, {1});
  const auto y = g.convolution(x, w, bias, {attr::pads_begin({2}), attr::pads_end({1})});
  expect_outputs(g.finish(), {{x.id, {2}}, {w.id, {3}}, {bias.id, {5}}}, {{y.id, {5, 5, 11, 5}}});
}

TEST(Layouts, BatchNormTrainsOnNoChannels) {
  Builder g;
  g.results(5, BatchNormForwardTraining,
            {g.input(f32, {2, 3, 0}), g.input(f32, {0}), g.input(f32, {0})},
            {attr::epsilon(1e-5F)});
  expect_matches_reference(g.finish());
}

TEST(Layouts, AMaskMayHaveGapsOrZeroStrides) {
  for (const Dims& strides : {Dims{0, 0, 1025, 1}, {0, 0, 0, 1}}) {
    Builder g;
    const auto scores = g.matmul(g.input(f32, {2, 3, 5, 4}), g.input(f32, {2, 3, 4, 7}));
    g.matmul(g.softmax(g.add(scores, g.input(f32, {2, 3, 5, 7}, strides))),
             g.input(f32, {2, 3, 7, 4}));
    expect_matches_reference(g.finish());
  }
}

TEST(Layouts, AnAverageCountsOneSidedPadding) {
  for (const bool exclude : {false, true}) {
    Builder g;
    const auto x = g.input(f32, {1, 3, 1});
    const auto y = g.avg_pool(x, {2}, {attr::pads_end({1}), attr::exclude_pad(exclude)});
    expect_outputs(g.finish(), {{x.id, {2, 4, 6}}}, {{y.id, {3, exclude ? 6.0 : 3.0}}});
  }
}

TEST(Numerics, AWhollyMaskedRowGivesNanOrZeroOrTheAverage) {
  for (const auto& [fill, mode, expected] :
       {std::tuple{-inf, "none", nan},
        {-inf, "inf_as_zero", 0},
        {std::numeric_limits<float>::lowest(), "inf_as_zero", 3}}) {
    Builder g;
    const auto mask = g.input(f32, {1, 3}), v = g.input(f32, {3, 1});
    const auto scores = g.add(g.matmul(g.input(f32, {2, 4}), g.input(f32, {4, 3})), mask);
    const auto y = g.matmul(g.op(SoftMax, {scores}, {attr::mode(mode)}), v);
    expect_outputs(g.finish(), {{mask.id, {fill}}, {v.id, {1, 2, 6}}}, {{y.id, {expected}}});
  }
}

TEST(Numerics, NanPassesThroughActivationsAndPools) {
  Builder g;
  const auto x = g.input(f32, {1, 4, 1}), one = g.constant(f32, {1, 1, 1});
  const auto relu = g.relu(g.convolution(x, one));
  const auto clamp = g.clamp(g.matmul(x, one), 0, 6);
  const auto larger = g.op(Maximum, {one, x});
  const auto pool = g.max_pool(x, {2});
  expect_outputs(g.finish(), {{x.id, {nan, 7, -inf, -inf}}, {one.id, {1}}},
                 {{relu.id, {nan, 7, 0, 0}},
                  {clamp.id, {nan, 6, 0, 0}},
                  {larger.id, {nan, 7, 1, 1}},
                  {pool.id, {nan, -inf}}});
}

TEST(Numerics, GeluReturnsLargeValuesUnchanged) {
  const Numbers large{10.6, 75, 5e30, inf};
  for (const char* mode : {"gelu_erf", "gelu_tanh"}) {
    Builder g;
    const auto x = g.input(f32, {4, 1}), one = g.constant(f32, {1, 1});
    const auto y = g.op(GELU, {g.matmul(x, one)}, {attr::mode(mode)});
    expect_outputs(g.finish(), {{x.id, large}, {one.id, {1}}}, {{y.id, large}});
  }
}

TEST(Numerics, EqualLargeValuesNormaliseToZeros) {
  for (const double value : {1234.0, 1234.567, 1000000.3}) {
    Builder g;
    const auto x = g.input(f32, {1, 3, 256}), gamma = g.constant(f32, {256}),
               beta = g.constant(f32, {256});
    const auto layer = g.layer_norm(x, gamma, beta), group = g.group_norm(x, 2, gamma, beta);
    expect_outputs(g.finish(), {{x.id, {value}}, {beta.id, {0}}},
                   {{layer.id, {0}}, {group.id, {0}}});
  }
}

TEST(Numerics, AnEmptySumStillGetsItsBiasAndPostOps) {
  Builder g;
  const auto bias = g.constant(f32, {3});
  const auto y = g.relu(g.matmul(g.input(f32, {2, 0}), g.constant(f32, {0, 3}), bias));
  g.matmul(g.input(f32, {0, 4}), g.constant(f32, {4, 3}));
  expect_outputs(g.finish(), {{bias.id, {1, -2, 3}}}, {{y.id, {1, 0, 3}}});
}

}  // namespace
}  // namespace tenon::test
