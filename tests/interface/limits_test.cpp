#include <fstream>
#include <limits>

#include "interface/text.hpp"
#include "tenon/builder.hpp"
#include "tenon/json.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace tenon {
namespace {

using enum DataType;
using enum OpKind;
using test::fails_with;

constexpr int64_t largest = std::numeric_limits<int64_t>::max();
constexpr size_t max_ops = size_t{1} << 20U;

TEST(Limits, AGraphTakesNoOpPastTheLimit) {
  Graph graph;
  for (Id id = 0; id < max_ops; ++id) graph.add({id, Wildcard});
  EXPECT_TRUE(fails_with(Status::invalid_graph, "more ops than the limit of 1048576",
                         [&] { graph.add({max_ops, Wildcard}); }));
  EXPECT_EQ(graph.ops().size(), max_ops);
}

TEST(Limits, OpsAreCountedBeforeAnyIsRead) {
  std::string text = R"({"graph": [0)";
  for (size_t i = 0; i < max_ops; ++i) text += ",0";
  EXPECT_TRUE(fails_with(Status::invalid_graph, "more ops than", [&] { from_json(text + "]}"); }));
}

TEST(Limits, ALargeFileIsRefused) {
  const test::ScratchFolder folder;
  const std::filesystem::path file = "large.json";
  std::ofstream(file) << "{";
  resize_file(file, (size_t{512} << 20U) + 1);
  EXPECT_TRUE(fails_with(Status::invalid_argument, "large.json is larger than the limit of 512 MiB",
                         [&] { load_json(file); }));
}

TEST(Limits, JsonMayBeNested32Deep) {
  const auto nested = [](size_t depth) {
    return from_json(cat(R"({"graph": [], "note": )", std::string(depth - 1, '['),
                         std::string(depth - 1, ']'), "}"));
  };
  EXPECT_TRUE(nested(32).ops().empty());
  EXPECT_TRUE(fails_with(Status::invalid_argument, "the limit of 32", [&] { nested(33); }));
}

TEST(Limits, NoOpMakesATensorPastThem) {
  Builder g;
  const auto row = g.input(f32, {1L << 30});
  const auto column = g.input(f32, {1L << 30, 1});
  const auto half = g.input(f32, {(1L << 55) + 1});
  const auto image = g.input(f32, {1, 4, 2});
  const auto weights = g.input(f32, {1, 2, 2});
  const auto window = [](Attributes more) {
    return more.set(attr::strides({1})).set(attr::pads_begin({1})).set(attr::pads_end({1}));
  };
  struct Case {
    OpKind kind;
    std::vector<LogicalTensor> inputs;
    Attributes attributes;
    std::string_view cause = "more than 2^56 elements";
  };
  const std::vector<Case> cases{
      {Add, {row, column}, {}},
      {MatMul, {column, column}, {attr::transpose_b(true)}},
      {Concat, {half, half}, {attr::axis(0)}},
      {Expand, {row}, {attr::shape({largest, 1L << 30})}},
      {Expand, {g.input(f32, {})}, {attr::shape(Dims(13, 1))}, "rank 13, and the limit is 12"},
      {StaticReshape, {row}, {attr::shape({1L << 32, 1L << 32, -1}), attr::special_zero(false)}},
      {Pad, {row}, {attr::pads_begin({largest}), attr::pads_end({0})}, "too large"},
      {Range, {}, {attr::shape({3}), attr::start(largest - 1)}, "overflow s64"},
      {Range, {}, {attr::shape({3}), attr::step(-largest)}, "overflow s64"},
      {Interpolate, {image}, {attr::mode("nearest"), attr::sizes({largest})}},
      {Interpolate, {image}, {attr::mode("nearest"), attr::scales({3e38F})}, "cannot interpolate"},
      {ROIPool,
       {g.input(f32, {1, 2, 2, 1}), g.input(f32, {1, 5})},
       {attr::sizes({largest, largest})}},
      {MaxPool, {image}, window({attr::kernel({largest})}), "from 1 to 2^30"},
      {Convolution, {image, weights}, window({attr::dilations({largest})}), "from 1 to 2^30"},
      {ConvTranspose,
       {image, weights},
       window({attr::dilations({1}), attr::output_padding({largest})}),
       "from 0 to 2^30"},
      {ConvolutionBackwardData,
       {image, weights},
       window({attr::dilations({1}), attr::dst_shape({1, largest, 2})})},
      {AvgPoolBackward,
       {image},
       window({attr::kernel({1}), attr::exclude_pad(true), attr::src_shape({1, largest, 2})})}};
  for (const Case& each : cases)
    EXPECT_TRUE(fails_with(Status::invalid_shape, each.cause, [&] {
      g.op(each.kind, each.inputs, each.attributes);
    })) << name_of(each.kind);

  g.op(Range, {}, {attr::shape({3}), attr::start(-largest), attr::step(largest)});
  EXPECT_EQ(g.finish().ops().size(), 1);
}

TEST(Limits, StridesMayNotOverflowEvenInAnEmptyTensor) {
  for (const int64_t rows : {0, 1})
    EXPECT_TRUE(fails_with(Status::invalid_shape, "reach past 2^56",
                           [&] { Builder().input(f32, {rows, 3}, Dims{1, largest}); }));
}

TEST(Limits, TwoDescriptionsMayNotOverflowTogether) {
  const LogicalTensor rows{1, f32, Dims{1L << 40, unknown_dim}};
  Graph graph;
  graph.add({0, End, {rows}});
  EXPECT_TRUE(fails_with(Status::invalid_shape, "op 1 (End): shape",
                         [&] { graph.add({1, End, {{1, f32, Dims{unknown_dim, 1L << 40}}}}); }));
  EXPECT_EQ(graph.tensor(1), rows);
}

TEST(Limits, ANumberThatIsNoDataTypeGivesAnError) {
  const LogicalTensor tensor{1, static_cast<DataType>(200), Dims{}};
  EXPECT_TRUE(
      fails_with(Status::invalid_op, "found unknown", [&] { validated({0, End, {tensor}}); }));
  EXPECT_TRUE(fails_with(Status::invalid_argument, "200 is no data type", [&] { tensor.bytes(); }));
}

}  // namespace
}  // namespace tenon
