// Graphs that resemble a fusion, or broadcast or alias in a way that one could get wrong.

#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

const Attributes padded{attr::pads_begin({1}), attr::pads_end({1})};

TEST(Lookalikes, TwoResultsOfOneOpAreNoSwish) {
  Builder g;
  const auto x = g.input(f32, {1, 6});
  const auto stats = g.results(3, LayerNorm, {x}, {attr::use_affine(false)});
  const auto y = g.multiply(g.sigmoid(stats[1]), stats[2]);  // Mean 2, variance 3.
  expect_outputs(g.finish(), {{x.id, {-1, 5, 2, 2, 2, 2}}}, {{y.id, {2.64239}}});
}

TEST(Lookalikes, OnlyASwapOfTheLastAxesTransposesAProduct) {
  for (const Dims& order : {Dims{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {2, 1, 0}, {1, 2, 0}}) {
    Builder g;
    g.matmul(g.transpose(g.input(f32, {4, 4, 4}), order),
             g.transpose(g.input(f32, {4, 4, 4}), order));
    expect_matches_reference(g.finish());
  }
}

TEST(Lookalikes, AttentionKeepsItsSoftmaxAxisAndFiniteFill) {
  for (const int axis : {-1, -2, 0}) {
    Builder g;
    const auto head = [&] { return g.transpose(g.input(f32, {5, 5, 5}), {1, 0, 2}); };
    const auto scores = g.divide(g.matmul(head(), head()), g.input(f32, {}));
    const auto index = [&](int along) { return g.op(GenIndex, {scores}, {attr::axis(along)}); };
    const auto fill = g.input(f32, {});
    g.matmul(g.softmax(g.select(g.op(GreaterEqual, {index(1), index(2)}), scores, fill), axis),
             head());
    expect_matches_reference(g.finish(), {{fill.id, {-1}}});
  }
}

TEST(Lookalikes, StatisticsWithoutTheirAxisAreNoNorm) {
  Builder g;
  const auto x = g.input(f32, {2, 2});
  const auto y = g.subtract(x, g.op(ReduceMean, {x}, {attr::axes({1})}));
  expect_outputs(g.finish(), {{x.id, {1, 3, 10, 30}}}, {{y.id, {-1, -17, 8, 10}}});
}

TEST(Lookalikes, JoinedZerosAreNotThePaddingOfAMaxPool) {
  Builder g;
  const auto x = g.input(f32, {1, 3, 1}), zero = g.constant(f32, {1, 1, 1});
  const auto y = g.max_pool(g.concat({zero, x, zero}, 1), {2}, {attr::strides({1})});
  expect_outputs(g.finish(), {{x.id, {-1, -2, -3}}, {zero.id, {0}}}, {{y.id, {0, -1, -2, 0}}});
}

TEST(PostOps, KeepTheirOrder) {
  Builder g;
  const auto x = g.input(f32, {3, 4}), two = g.constant(f32, {});
  const auto y = g.sigmoid(g.add(g.matmul(x, g.constant(f32, {4, 5})), two));
  expect_outputs(g.finish(), {{x.id, {0}}, {two.id, {2}}}, {{y.id, {0.880797}}});
}

TEST(PostOps, KeepTheirSides) {
  for (const auto& [kind, expected] :
       {std::pair{Divide, Numbers{8, 4, 2}}, {Subtract, {7, 6, 4}}}) {
    Builder g;
    const auto x = g.input(f32, {1, 3, 1}), w = g.constant(f32, {1, 1, 1}),
               eight = g.constant(f32, {});
    const auto y = g.op(kind, {eight, g.convolution(x, w)});
    expect_outputs(g.finish(), {{x.id, {1, 2, 4}}, {w.id, {1}}, {eight.id, {8}}},
                   {{y.id, expected}});
  }
}

TEST(PostOps, KeepTheirAttributesAfterABias) {
  Builder g;
  const auto x = g.input(f32, {1, 1, 1}), w = g.constant(f32, {3, 1, 1}),
             bias = g.constant(f32, {1});
  const auto y = g.op(LeakyReLU, {g.op(BiasAdd, {g.convolution(x, w, {}, padded), bias})},
                      {attr::alpha(0.3F)});
  expect_outputs(g.finish(), {{x.id, {-11}}, {w.id, {1}}, {bias.id, {1}}}, {{y.id, {-3}}});
}

TEST(Broadcasts, AColumnIsNoBias) {
  Builder g;
  const auto x = g.input(f32, {2, 2}), column = g.constant(f32, {2, 1});
  const auto y = g.add(g.matmul(x, g.constant(f32, {2, 2})), column);
  expect_outputs(g.finish(), {{x.id, {0}}, {column.id, {10, 20}}}, {{y.id, {10, 10, 20, 20}}});
}

TEST(Broadcasts, AnOperandMayEnlargeAProduct) {
  for (const Dims& shape : {Dims{4, 5}, {3, 4, 5}, {1, 1, 1, 1}, {2, 1, 1}}) {
    Builder g;
    g.relu(g.add(g.matmul(g.input(f32, {1, 3}), g.constant(f32, {3, 5})), g.input(f32, shape)));
    expect_matches_reference(g.finish());
  }
}

TEST(Broadcasts, MasksOfAProductAreReadInBounds) {
  for (const DataType type : {f32, bf16}) {
    for (const Dims& shape : {Dims{19}, {5, 1}, {2, 1, 1, 19}}) {
      Builder g;
      const auto product = g.matmul(g.input(type, {2, 1, 5, 7}), g.input(type, {1, 3, 7, 19}));
      g.select(g.input(boolean, shape), product, g.input(type, shape));
      expect_matches_reference(g.finish());
    }
  }
}

TEST(Aliasing, AConvolutionDoesNotAccumulateIntoItsImage) {
  for (const bool through_view : {false, true}) {
    Builder g;
    const auto x = g.input(f32, {1, 3, 1}), w = g.constant(f32, {3, 1, 1});
    const auto image = g.relu(x);
    const auto y = g.relu(g.add(g.convolution(image, w, {}, padded),
                                through_view ? g.transpose(image, {2, 1, 0}) : image));
    expect_outputs(g.finish(), {{x.id, {1, 2, 3}}, {w.id, {1}}}, {{y.id, {4, 8, 8}}});
  }
}

TEST(Aliasing, AnyIntermediateMayBecomeAnOutput) {
  for (size_t marked = 0; marked < 6; ++marked) {
    Builder g;
    std::vector values{g.tanh(g.input(f32, {5, 300}))};
    values.push_back(g.matmul(g.input(f32, {5, 2100}), g.constant(f32, {2100, 300})));
    values.push_back(g.add(values[1], values[0]));
    values.push_back(g.multiply(values[2], values[0]));
    values.push_back(g.reshape(values[3], {300, 5}));
    values.push_back(g.softmax(values[4]));
    g.relu(values[5]);
    g.output(values[marked]);
    expect_matches_reference(g.finish());
  }
}

}  // namespace
}  // namespace tenon::test
