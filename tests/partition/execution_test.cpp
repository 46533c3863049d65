#include <future>

#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/thread_count.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

using Floats = std::vector<float>;
using testing::Each;

// relu(x w), where x is all ones, so that each result is `width` times the one weight.
struct Layer : testing::Test {
  static constexpr int width = 128;

  Floats run(const CompiledPartition& compiled) const {
    Floats ones(compiled.tensor(x.id).bytes() / sizeof(float), 1), result(ones.size());
    compiled.execute({{x.id, ones}, {y.id, result}}, constants);
    return result;
  }
  CompiledPartition with_rows(int rows) const {
    return part.compile({{x.id, f32, Dims{rows, width}}});
  }

  Builder g;
  LogicalTensor x = g.input(f32, {64, width});
  LogicalTensor w = g.constant(f32, {width, width});
  LogicalTensor y = g.relu(g.matmul(x, w));
  Partition part = partition(g.finish())[0];
  CompiledPartition code = part.compile();
  Floats weights = Floats(size_t{width} * width, 1);
  Constants constants{{w, weights}};
};

TEST_F(Layer, FindsItsWeightsUnderAnotherName) {
  const Floats twos(weights.size(), 2);
  constants.bind({Id{99}, twos});
  const CompiledPartition other = code.with_constant_names({{w.id, 99}});
  EXPECT_THAT(run(other), Each(2 * width));
  EXPECT_THAT(run(code), Each(width));
  const size_t both = constants.packed_bytes();
  constants.unbind(99);
  EXPECT_EQ(constants.packed_bytes(), both / 2);
  EXPECT_TRUE(fails_with(Status::invalid_argument, "has no memory", [&] { run(other); }));
}

TEST(Constants, DropWhatOnlyShapesOfThePastNeeded) {
  Graph graph;
  const LogicalTensor w{1, f32, Dims{4096}, {}, Property::constant};
  const LogicalTensor part{2, f32}, squares{3, f32}, x{4, f32, Dims{}}, y{5, f32};
  graph.add({1, Slice, {w}, {part}, {attr::axis(0), attr::start(0), attr::stop(1)}});
  graph.add({2, Square, {part}, {squares}});
  graph.add({3, Add, {squares, x}, {y}});
  const Partition whole = partition(graph)[0];
  Floats weights(4096, 3), one{1}, result(4096);
  const Constants constants{{w, weights}};
  for (int length = 3000; length < 3300; ++length) {
    whole.with_attributes({{1, {attr::stop(length)}}})
        .compile()
        .execute({{x, one}, {y.id, result}}, constants);
    EXPECT_EQ(result[length - 1], 10);
  }
  EXPECT_LT(constants.packed_bytes(), 30 * w.bytes());
}

TEST_F(Layer, SharesOnePackedCopyAmongShapes) {
  run(code);
  const size_t packed = constants.packed_bytes();
  EXPECT_GE(packed, w.bytes());
  for (const int rows : {1, 7, 200}) {
    EXPECT_EQ(with_rows(rows).tensor(y.id).shape, (Dims{rows, width}));
    EXPECT_THAT(run(with_rows(rows)), Each(width));
  }
  EXPECT_EQ(constants.packed_bytes(), packed);
}

TEST_F(Layer, SeesNewWeightsAtTheSameAddress) {
  run(code);
  std::ranges::fill(weights, 2);
  constants.bind({w, weights});
  EXPECT_THAT(run(code), Each(2 * width));
  std::ranges::fill(weights, 3);
  constants = Constants{{w, weights}};
  EXPECT_THAT(run(code), Each(3 * width));
}

TEST_F(Layer, ReadsAPassedConstantAfresh) {
  Floats ones(size_t{64} * width, 1), result(ones.size()), passed = weights;
  for (const float weight : {2, 3}) {
    std::ranges::fill(passed, weight);
    code.execute({{x, ones}, {w, passed}, {y, result}}, constants);
    EXPECT_THAT(result, Each(weight * width));
  }
}

TEST_F(Layer, NamesWhatIsWrongWithItsArguments) {
  Floats data(size_t{64} * width), tiny(1);
  const auto refuses = [&](std::string_view text, std::initializer_list<Argument> arguments) {
    return fails_with(Status::invalid_argument, text, [&] { code.execute(arguments, constants); });
  };
  EXPECT_TRUE(refuses("has no memory", {{x, data}}));
  EXPECT_TRUE(refuses("but has 4", {{x, data}, {y, tiny}}));
  EXPECT_TRUE(refuses("is const", {{x, data}, {y, std::as_const(data)}}));
  EXPECT_TRUE(refuses("no in-place pair", {{x, data}, {y, data}}));
  EXPECT_TRUE(
      fails_with(Status::invalid_shape, "rank", [&] { part.compile({{x.id, f32, Dims{}}}); }));
}

TEST_F(Layer, RunsOnManyThreadsWithAnyTeamAfterItsCompilerHasGone) {
  const CompiledPartition compiled = std::async(std::launch::async, [&] {
                                       const ThreadCount offered(3);
                                       return part.compile();
                                     }).get();
  std::vector<std::future<Floats>> results;
  for (const int team : {1, 2, 3, 5})
    results.push_back(std::async(std::launch::async, [&, team] {
      const ThreadCount offered(team);
      return run(compiled);
    }));
  for (auto& result : results) EXPECT_THAT(result.get(), Each(width));
}

TEST_F(Layer, RunsInsideAParallelRegion) {
#pragma omp parallel num_threads(3)
  EXPECT_THAT(run(code), Each(width));
}

TEST(Ports, IgnoreTheStridesOfUnitAxesAndMayWorkInPlace) {
  Builder g;
  const auto x = g.input(f32, {1, 16, 1, 1}, Dims{16, 1, 16, 16});
  const auto y = g.relu(x);
  const CompiledPartition code = partition(g.finish())[0].compile({{y.id, f32}});
  ASSERT_EQ(code.in_place_pairs(), (std::vector<InPlacePair>{{x.id, y.id}}));
  Floats data(16, -1);
  code.execute({{x, data}, {y, data}});
  EXPECT_THAT(data, Each(0));
}

TEST(Scratch, MustBeLargeEnough) {
  Builder g;
  const auto last =
      g.matmul(g.matmul(g.input(f32, {2, 3}), g.input(f32, {3, 4})), g.input(f32, {4, 5}));
  const CompiledPartition chain = partition(g.finish())[0].compile({last});
  std::vector<std::byte> scratch(chain.scratch_bytes() - 1);
  EXPECT_TRUE(fails_with(Status::invalid_argument, "bytes of scratch",
                         [&] { chain.execute({}, Constants(), scratch); }));
}

TEST(Caches, TellApartLayersThatDifferInWeightsActivationOrParts) {
  Builder g;
  const auto x = g.input(f32, {4, 8}), shared = g.constant(f32, {8, 8});
  for (const OpKind activation : {ReLU, Tanh}) {
    g.op(activation, {g.matmul(g.op(activation, {x}), shared)});
    g.relu(g.matmul(g.op(activation, {x}), g.constant(f32, {8, 8})));
  }
  for (const int middle : {1, 2})
    g.concat({x, g.input(f32, {4, middle}), g.input(f32, {4, 3 - middle})}, 1);
  expect_matches_reference(g.finish());
}

}  // namespace
}  // namespace tenon::test
