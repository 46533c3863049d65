// The ops of training, against finite differences and values worked out on paper.

#include <cstring>
#include <numeric>

#include "kernels/reference/training.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

const Numbers points{-3.5, -1.25, -0.375, 0.125, 0.75, 4};
const Numbers weights{1, -2, 0.5, 3, -1, 2};

// Expects `gradient` to be that of the sum of `y * weights`, by the input `x` at `points`.
void expect_gradient(const Graph& graph, Id x, Id y, Id diff_y, Id gradient, const Numbers& at) {
  const auto outputs = [&](const Numbers& values) {
    return tools::reference_outputs(graph, inputs_for(graph, {{x, values}, {diff_y, weights}}));
  };
  constexpr double step = 1.0 / 64;
  Numbers expected;
  for (size_t i = 0; i < at.size(); ++i) {
    const auto loss = [&](double shift) {
      Numbers moved = at;
      moved[i] += shift;
      return std::inner_product(weights.begin(), weights.end(), outputs(moved).at(y).data.begin(),
                                0.0);
    };
    expected.push_back((loss(step) - loss(-step)) / (2 * step));
  }
  EXPECT_TRUE(each_is_close(expected, outputs(at).at(gradient).data, 2e-3));
  expect_matches_reference(graph, {{x, at}, {diff_y, weights}});
}

void expect_elementwise_gradient(OpKind forward, OpKind backward, const Attributes& attributes = {},
                                 std::optional<bool> use_dst = {}) {
  SCOPED_TRACE(name_of(backward));
  Builder g;
  const auto x = g.input(f32, {6}), dy = g.input(f32, {6});
  const auto y = g.output(g.op(forward, {x}, attributes));
  Attributes extended = attributes;
  if (use_dst) extended.set(attr::use_dst(*use_dst));
  const auto dx = g.op(backward, {use_dst.value_or(false) ? y : x, dy}, extended);
  expect_gradient(g.finish(), x.id, y.id, dy.id, dx.id,
                  forward == Sqrt ? Numbers{0.5, 1, 2, 3, 4, 9} : points);
}

TEST(Gradients, OfActivationsMatchFiniteDifferences) {
  expect_elementwise_gradient(Abs, AbsBackward);
  expect_elementwise_gradient(GELU, GELUBackward);
  expect_elementwise_gradient(GELU, GELUBackward, {attr::mode("gelu_tanh")});
  expect_elementwise_gradient(HardSigmoid, HardSigmoidBackward,
                              {attr::alpha(0.3F), attr::beta(0.5F)});
  expect_elementwise_gradient(HardSwish, HardSwishBackward);
  expect_elementwise_gradient(Mish, MishBackward);
  expect_elementwise_gradient(SoftPlus, SoftPlusBackward, {attr::beta(-2)});
  for (const bool use_dst : {false, true}) {
    expect_elementwise_gradient(Clamp, ClampBackward, {attr::min(-1), attr::max(1)}, use_dst);
    expect_elementwise_gradient(Elu, EluBackward, {attr::alpha(0.5F)}, use_dst);
    expect_elementwise_gradient(ReLU, ReLUBackward, {}, use_dst);
    expect_elementwise_gradient(Sigmoid, SigmoidBackward, {}, use_dst);
    expect_elementwise_gradient(Sqrt, SqrtBackward, {}, use_dst);
    expect_elementwise_gradient(Tanh, TanhBackward, {}, use_dst);
  }
}

TEST(Gradients, OfGeluHoldAtZeroAndFarOut) {
  for (const char* mode : {"gelu_erf", "gelu_tanh"}) {
    Builder g;
    const auto x = g.input(f32, {5}), dy = g.input(f32, {5});
    const auto dx = g.op(GELUBackward, {x, dy}, {attr::mode(mode)});
    expect_outputs(g.finish(), {{x.id, {-inf, -1e30, 0, 1e30, inf}}, {dy.id, {2}}},
                   {{dx.id, {0, 0, 1, 2, 2}}});
  }
}

TEST(Gradients, OfSigmoidAndTanhKeepTheirDigitsWhereTheySaturate) {
  for (const OpKind kind : {SigmoidBackward, TanhBackward}) {
    Builder g;
    const auto x = g.input(f32, {2});
    g.op(kind, {x, g.input(f32, {2})}, {attr::use_dst(false)});
    expect_matches_reference(g.finish(), {{x.id, {18, -18}}});
  }
}

TEST(Gradients, OfSoftmaxMatchFiniteDifferences) {
  for (const auto& [forward, backward] :
       {std::pair{SoftMax, SoftMaxBackward}, {LogSoftmax, LogSoftmaxBackward}}) {
    Builder g;
    const auto x = g.input(f32, {3, 2}), dy = g.input(f32, {3, 2});
    const auto y = g.output(g.op(forward, {x}, {attr::axis(0)}));
    const auto dx = g.op(backward, {dy, y}, {attr::axis(0)});
    expect_gradient(g.finish(), x.id, y.id, dy.id, dx.id, points);
  }
}

TEST(Gradients, OfNormsMatchFiniteDifferences) {
  for (const bool batch : {false, true}) {
    Builder g;
    const auto x = g.input(f32, {2, 3}), dy = g.input(f32, {2, 3});
    const auto vector = [&] { return g.input(f32, {3}); };
    const auto gamma = vector();
    const Attributes epsilon{attr::epsilon(0.5F)};
    const auto y = batch ? g.results(5, BatchNormForwardTraining,
                                     {x, vector(), vector(), gamma, vector()}, epsilon)
                         : g.results(3, LayerNorm, {x, gamma, vector()}, epsilon);
    const auto dx = g.results(3, batch ? BatchNormTrainingBackward : LayerNormBackward,
                              {x, dy, y.end()[-2], y.back(), gamma}, epsilon);
    expect_gradient(g.finish(), x.id, y[0].id, dy.id, dx[0].id, points);
  }
}

TEST(Gradients, OfParametersSumOverManyRows) {
  Builder g;
  const auto x = g.input(f32, {160, 2}), dy = g.input(f32, {160, 2});
  const auto mean = g.input(f32, {160}), variance = g.input(f32, {160});
  const auto norm = g.results(3, LayerNormBackward, {x, dy, mean, variance}, {attr::epsilon(1)});
  const auto bias = g.op(BiasAddBackward, {dy});
  expect_outputs(g.finish(), {{x.id, {3, -3}}, {dy.id, {1, 2}}, {mean.id, {1}}, {variance.id, {3}}},
                 {{norm[1].id, {160, -640}}, {norm[2].id, {160, 320}}, {bias.id, {160, 320}}});
}

TEST(BatchNormTraining, BlendsTheRunningStatistics) {
  Builder g;
  const auto x = g.input(f32, {2, 1, 2}), mean = g.input(f32, {1}), variance = g.input(f32, {1});
  const auto y = g.results(5, BatchNormForwardTraining, {x, mean, variance},
                           {attr::epsilon(4), attr::momentum(0.75F), attr::data_format("NCX")});
  expect_outputs(g.finish(), {{x.id, {1, 3, 5, 7}}, {mean.id, {8}}, {variance.id, {1}}},
                 {{y[0].id, {-1, -1.0 / 3, 1.0 / 3, 1}},
                  {y[1].id, {7}},
                  {y[2].id, {2}},
                  {y[3].id, {4}},
                  {y[4].id, {5}}});
}

TEST(PRelu, LaysAVectorAlongTheChannelsOrTheLastAxis) {
  Builder g;
  const auto x = g.input(f32, {1, 2, 2}), slope = g.input(f32, {2}), dy = g.input(f32, {1, 2, 2});
  const Attribute format = attr::data_format("NCX");
  const auto channels = g.op(PReLU, {x, slope}, {format});
  const auto last = g.op(PReLU, {x, slope}, {format, attr::per_channel_broadcast(false)});
  const auto diff = g.results(2, PReLUBackward, {x, slope, dy}, {format});
  expect_outputs(g.finish(), {{x.id, {-1, -2, -3, 4}}, {slope.id, {2, 3}}, {dy.id, {1, 2, 3, 4}}},
                 {{channels.id, {-2, -4, -9, 4}},
                  {last.id, {-2, -6, -6, 4}},
                  {diff[0].id, {2, 4, 9, 4}},
                  {diff[1].id, {-5, -9}}});
}

TEST(Dropout, DrawsFromThePublishedPhilox) {
  EXPECT_EQ(reference::philox({}, 0),
            (std::array<uint32_t, 4>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

TEST(Dropout, KeepsAllOrNothingAtTheEnds) {
  for (const double probability : {0, 1}) {
    Builder g;
    const auto x = g.input(f32, {3}), p = g.input(f32, {});
    const auto y = g.results(2, Dropout, {x, g.input(s64, {}), g.input(s64, {}), p});
    expect_outputs(
        g.finish(), {{x.id, {5}}, {p.id, {probability}}},
        {{y[0].id, Numbers(3, 5 * (1 - probability))}, {y[1].id, Numbers(3, 1 - probability)}});
  }
}

TEST(Dropout, UsesEveryBitOfSeedAndOffset) {
  Builder g;
  const auto seed = g.input(s64, {}), offset = g.input(s64, {});
  const auto mask =
      g.results(2, Dropout, {g.input(f32, {3, 3001}), seed, offset, g.input(f32, {})})[1];
  const Graph graph = g.finish();
  const auto mask_for = [&](int64_t seed_bits, int64_t offset_bits) {
    tools::Tensors inputs = inputs_for(graph);
    std::memcpy(inputs.at(seed.id).memory.data(), &seed_bits, sizeof seed_bits);
    std::memcpy(inputs.at(offset.id).memory.data(), &offset_bits, sizeof offset_bits);
    Numbers kept = run_guarded(graph, inputs, Policy::max).at(mask.id).data;
    EXPECT_EQ(kept, tools::reference_outputs(graph, inputs).at(mask.id).data);
    return kept;
  };
  constexpr int64_t large = -0x123456789abcdef0;
  EXPECT_NE(mask_for(large, large), mask_for(large + 1, large));
  EXPECT_NE(mask_for(large, large + 1), mask_for(large, 0));
}

}  // namespace
}  // namespace tenon::test
