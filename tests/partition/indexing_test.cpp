#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;

TEST(Slice, FollowsPython) {
  const Numbers row{0, 1, 2, 3, 4, 5, 6};
  const auto expect = [&](int64_t start, int64_t stop, int64_t step, const Numbers& wanted) {
    Builder g;
    const auto x = g.input(f32, {7});
    const auto y =
        g.op(Slice, {x}, {attr::axis(-1), attr::start(start), attr::stop(stop), attr::step(step)});
    expect_outputs(g.finish(), {{x.id, row}}, {{y.id, wanted}});
  };
  expect(1, 4, 1, {1, 2, 3});
  expect(-2, INT64_MAX, 1, {5, 6});
  expect(-99, -1, 3, {0, 3});
  expect(2, 99, INT64_MAX, {2});
  expect(5, 2, 1, {});
}

TEST(Gather, PicksRowsAndElements) {
  Builder g;
  const auto table = g.input(f32, {3, 2}, Dims{1, 3});
  const auto rows = g.input(s64, {2, 1});
  const auto columns = g.input(s64, {2});
  const auto picked = g.op(Gather, {table, rows}, {attr::axis(0)});
  const auto across = g.op(Gather, {table, columns}, {attr::axis(1), attr::from_end(true)});
  const auto both = g.op(Gather, {table, rows, columns}, {attr::axis(0), attr::from_end(true)});
  expect_outputs(g.finish(),
                 {{table.id, {0, 1, 10, 11, 20, 21}}, {rows.id, {2, 0}}, {columns.id, {-1, 0}}},
                 {{picked.id, {20, 21, 0, 1}},
                  {across.id, {1, 0, 11, 10, 21, 20}},
                  {both.id, {21, 20, 1, 0}}});
}

TEST(Gather, MatchesTheReferenceOnLargeAndStridedSources) {
  for (const DataType type : {f32, bf16, boolean}) {
    for (const Dims& strides : {Dims{6000, 150, 30, 1}, Dims{1, 3, 120, 600}}) {
      Builder g;
      const auto ids = g.input(s64, {9, 23});
      g.op(Gather, {g.input(type, {3, 40, 5, 30}, strides), ids}, {attr::axis(1)});
      expect_matches_reference(g.finish(), {{ids.id, {39, 0, 17, 4, 4, 21, 8}}});
    }
  }
}

TEST(Gather, RefusesAnIndexOutOfRange) {
  for (const int64_t index : {3, -1}) {
    Builder g;
    const auto table = g.input(f32, {3});
    const auto ids = g.input(s64, {1});
    const auto y = g.op(Gather, {table, ids}, {attr::axis(0)});
    const CompiledPartition code = partition(g.finish())[0].compile();
    std::array<float, 4> memory{};
    EXPECT_TRUE(fails_with(Status::invalid_index, "out of range for an axis of extent 3", [&] {
      code.execute({{table, memory.data()}, {ids, &index}, {y, &memory[3]}});
    }));
  }
}

TEST(Masks, AreBuiltExactlyFromS64) {
  constexpr int64_t beyond_f32 = (int64_t{1} << 40) + 1;
  Builder g;
  const auto range = [&](const Dims& shape, int64_t start) {
    return g.op(Range, {}, {attr::shape(shape), attr::start(start)});
  };
  const auto rows = g.output(g.add(range({2, 1}, 1), range({}, beyond_f32)));
  const auto columns = range({3}, beyond_f32);
  const auto seen = g.output(g.op(LessEqual, {columns, rows}));
  const auto before = g.op(LogicalAnd, {seen, g.op(NotEqual, {columns, rows})});
  const auto number = [&](float value) { return g.op(Constant, {}, {attr::value(value)}); };
  const auto mask =
      g.op(Expand, {g.select(before, number(0), number(-7))}, {attr::shape({2, 2, 3})});
  const auto count = g.cast(g.cast(g.op(LogicalNot, {before}), s64), bf16);
  expect_outputs(g.finish(), {},
                 {{rows.id, {beyond_f32 + 1, beyond_f32 + 2}},
                  {seen.id, {1, 1, 0, 1, 1, 1}},
                  {mask.id, {0, -7, -7, 0, 0, -7, 0, -7, -7, 0, 0, -7}},
                  {count.id, {0, 1, 1, 0, 0, 1}}});
}

TEST(Comparisons, AreFalseForNanButNotEqual) {
  const std::map<OpKind, Numbers> answers{{Equal, {0, 1, 0, 0}},     {NotEqual, {1, 0, 1, 1}},
                                          {Less, {1, 0, 0, 0}},      {Greater, {0, 0, 1, 0}},
                                          {LessEqual, {1, 1, 0, 0}}, {GreaterEqual, {0, 1, 1, 0}}};
  for (const auto& [kind, answer] : answers) {
    Builder g;
    const auto a = g.input(f32, {4});
    const auto b = g.input(f32, {});
    const auto y = g.op(kind, {a, b});
    expect_outputs(g.finish(), {{a.id, {1, 2, 3, nan}}, {b.id, {2}}}, {{y.id, answer}});
  }
}

TEST(Attributes, CanChangeAfterPartitioning) {
  Graph graph;
  const LogicalTensor y{7, s64};
  graph.add({3, Range, {}, {y}, {attr::shape({1})}});
  const Partition part = partition(graph)[0];
  std::vector<int64_t> values(3);
  part.with_attributes({{3, {attr::shape({3}), attr::step(-2)}}})
      .compile()
      .execute({{y.id, values}});
  EXPECT_EQ(values, (Dims{0, -2, -4}));
  EXPECT_TRUE(fails_with(Status::invalid_argument, "op 4 is not in this partition",
                         [&] { part.with_attributes({{4, {}}}); }));
}

TEST(GenIndex, FeedsAConcatThroughWorkThatBecomesConstant) {
  Builder b;
  const auto x = b.input(DataType::f32, {1, 32});
  const auto positions = b.op(OpKind::GenIndex, {x}, {attr::axis(1)});
  const auto shifted = b.add(positions, b.constant(DataType::s32, {1, 32}));
  b.concat({x, b.dequantize(shifted, 0.5F)}, 0);
  test::expect_matches_reference(b.finish());
}

}  // namespace
}  // namespace tenon::test
