// Where a fusion, a cache or a partition has to stop.

#include <gmock/gmock.h>

#include "interface/text.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/random_graph.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

const std::array own_kernels_then_onednn{
    Options{}, Options{.disable = {"simd_few_rows", "simd_matmul", "simd_convolution",
                                   "simd_winograd", "simd_depthwise"}}};

void expect_right_on_all_kernels(const Graph& graph, const TensorNumbers& given = {}) {
  for (const Options& options : own_kernels_then_onednn)
    expect_matches_reference(graph, given, options);
}

TEST(Lookalikes, AWrittenOutNormKeepsTheAxisOfEachStatistic) {
  for (const auto& [mean_axis, variance_axis] : {std::pair{1, 1}, {0, 0}, {1, 0}, {0, 1}}) {
    for (const bool keep : {true, false}) {
      Builder g;
      const auto mean = [&](const LogicalTensor& of, int axis) {
        return g.op(ReduceMean, {of}, {attr::axes({axis}), attr::keep_dims(keep)});
      };
      const auto x = g.input(f32, {19, 19}), epsilon = g.constant(f32, {});
      const auto centred = g.subtract(x, mean(x, mean_axis));
      const auto variance = mean(g.op(Square, {centred}), variance_axis);
      const auto normal = g.divide(centred, g.op(Sqrt, {g.add(variance, epsilon)}));
      g.add(g.multiply(normal, g.constant(f32, {19})), g.constant(f32, {19}));
      expect_matches_reference(g.finish(), {{epsilon.id, {1e-5}}});
    }
  }
}

TEST(Lookalikes, OneCompiledAttentionFollowsItsFillFromCallToCall) {
  constexpr int length = 300;
  Builder g;
  const auto q = g.input(f32, {length, 1}), k = g.input(f32, {1, length}),
             v = g.input(f32, {length, 1}), fill = g.constant(f32, {});
  const auto scores = g.matmul(q, k);
  const auto index = [&](int along) { return g.op(GenIndex, {scores}, {attr::axis(along)}); };
  const auto y =
      g.matmul(g.softmax(g.select(g.op(GreaterEqual, {index(0), index(1)}), scores, fill)), v);
  const CompiledPartition code = partition(g.finish()).at(0).compile();

  std::vector<float> zeros(length), values(length), result(length);
  values.back() = length;  // The first query sees it only through a finite fill.
  Constants constants;
  for (const float value : {-inf, 0.0, -inf}) {
    constants.bind({fill, &value});
    code.execute({{q, zeros}, {k, zeros}, {v, values}, {y, result}}, constants);
    EXPECT_NEAR(result[0], value == 0 ? 1 : 0, 1e-5);
  }
}

TEST(Partitions, ProduceAValueThatOnlyTheFrameworkNeedsToo) {
  Builder g;
  const auto x = g.input(f32, {1, 2}), w = g.constant(f32, {2, 1});
  const auto product = g.matmul(x, w);
  const auto y = g.relu(product);
  g.wildcard({product}, f32, {1});
  const Graph graph = g.finish();
  const std::vector<float> row{1, 2}, column{3, -4};
  for (const Policy policy : all_policies) {
    float before = 1, after = 1;
    for (const Partition& part : partition(graph, policy))
      if (part.supported())
        part.compile().execute({{x, row}, {w, column}, {product, &before}, {y, &after}});
    EXPECT_EQ(before, -5);
    EXPECT_EQ(after, 0);
  }
}

TEST(Partitions, OfChainsThatCrossThroughTheFrameworkFormNoCircle) {
  Builder g;
  const auto start = [&] { return g.matmul(g.input(f32, {2, 2}), g.constant(f32, {2, 2})); };
  const auto a = start(), b = start();
  g.add(a, g.wildcard({b}, f32, {2, 2}));
  g.add(b, g.wildcard({a}, f32, {2, 2}));
  const Graph graph = g.finish();
  for (const Policy policy : all_policies) {
    std::set<Id> ready;
    for (const LogicalTensor& input : graph.inputs()) ready.insert(input.id);
    for (const Partition& part : partition(graph, policy)) {
      for (const LogicalTensor& input : part.inputs()) EXPECT_TRUE(ready.contains(input.id));
      for (const LogicalTensor& output : part.outputs()) ready.insert(output.id);
    }
  }
}

TEST(Broadcasts, ComparisonsAndSelectionsAfterAProductStayInBounds) {
  for (const DataType type : {f32, bf16}) {
    for (const Dims& shape : {Dims{19}, {5, 1}, {2, 1, 1, 19}}) {
      Builder g;
      const auto a = g.input(type, {2, 1, 5, 7}), b = g.input(type, {1, 3, 7, 19});
      const auto product = g.matmul(a, b), bound = g.input(type, shape);
      g.select(g.op(GreaterEqual, {product, bound}), product, g.input(type, shape));
      // Whole numbers, so that no rounding decides a comparison.
      expect_right_on_all_kernels(
          g.finish(), {{a.id, {1, -2, 3}}, {b.id, {2, 0, -1, 1}}, {bound.id, {-2.5, 0.5, 3.5}}});
    }
  }
}

TEST(Aliasing, PartialSumsOfADeepProductSpareADyingOperand) {
  for (const OpKind kind : {Add, Multiply, Subtract}) {
    Builder g;
    const auto operand = g.softmax(g.input(f32, {20, 35}));
    const auto product = g.matmul(g.input(f32, {20, 4100}), g.constant(f32, {4100, 35}));
    g.softmax(g.op(kind, {operand, g.tanh(product)}), 0);
    expect_right_on_all_kernels(g.finish());
  }
}

TEST(Layouts, WindowsWhollyInPaddingAreRightOnEveryKernel) {
  for (const int groups : {1, 20}) {
    Builder g;
    g.convolution(g.input(f32, {1, 2, 3, 20}), g.constant(f32, {3, 3, 20 / groups, 20}),
                  g.constant(f32, {20}),
                  {attr::pads_begin({4, 0}), attr::pads_end({3, 5}), attr::groups(groups)});
    expect_right_on_all_kernels(g.finish());
  }
}

TEST(Layouts, LanesPastTheLastChannelReachNoResult) {
  Builder g;
  const auto x = g.input(f32, {1, 4, 5, 3}), w = g.constant(f32, {1, 1, 3, 5});
  // In such a lane, the logarithm would make an infinity, and the next product a NaN.
  g.convolution(g.op(Log, {g.convolution(x, w)}), g.constant(f32, {3, 3, 5, 7}));
  expect_right_on_all_kernels(g.finish(), {{x.id, {1, 2, 3, 4}}, {w.id, {1, 2}}});
}

TEST(Quantization, ReluStaysBeforeSignedCodes) {
  Builder g;
  const auto x = g.input(s8, {2, 1}), one = g.constant(s8, {1, 1});
  const auto y = g.quantize(g.relu(g.matmul(g.dequantize(x, 1), g.dequantize(one, 1))), s8, 1);
  expect_outputs(g.finish(), {{x.id, {-3, 4}}, {one.id, {1}}}, {{y.id, {0, 4}}});
}

// Gives each input of the op in turn the ranks from 0 to 6, and counts the refusals.
int refused_ranks(const Partition& lone_op) {
  int refused = 0;
  for (const LogicalTensor& input : lone_op.inputs()) {
    for (size_t rank = 0; rank <= 6; ++rank) {
      Dims shape = *input.shape;
      shape.resize(rank, 1);
      try {
        lone_op.compile({{input.id, input.type, shape}});
      } catch (const Error& error) {
        ++refused;
        EXPECT_THAT(error.status(), testing::AnyOf(Status::invalid_shape, Status::invalid_op,
                                                   Status::invalid_argument))
            << error.what();
      }
    }
  }
  return refused;
}

TEST(Ranks, ThatAnOpCannotTakeAreErrors) {
  std::map<OpKind, int> refusals;
  for (unsigned seed = 0; seed < 300; ++seed) {
    for (const Partition& part : partition(random_graph(seed), Policy::debug)) {
      const OpKind kind = part.ops().at(0).kind;
      SCOPED_TRACE(cat("seed ", seed, ", ", kind));
      if (part.supported() && !refusals.contains(kind)) refusals[kind] = refused_ranks(part);
    }
  }
  for (const OpKind kind : {MatMul, Convolution, MaxPool, StaticTranspose})
    EXPECT_GT(refusals[kind], 0) << name_of(kind);
}

}  // namespace
}  // namespace tenon::test
