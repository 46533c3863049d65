#include "tenon/json.hpp"

#include <bit>
#include <fstream>
#include <limits>

#include "interface/text.hpp"
#include "tenon/builder.hpp"
#include "tests/support/errors.hpp"

namespace tenon {
namespace {

using enum DataType;
using test::fails_with;
using Limits = std::numeric_limits<float>;

Graph sample() {
  Builder builder;
  const auto x = builder.input(bf16, {1, 8, 8, 3}, Dims{192, 8, 1, 64});
  const auto image = builder.output(builder.convolution(x, builder.constant(bf16, {3, 3, 3, 4})));
  builder.softmax(builder.wildcard({image}, f32, {unknown_dim, 4}));
  Graph graph = builder.finish();
  graph.fpmath = FpMath::bf16;

  constexpr Id largest = std::numeric_limits<Id>::max();
  Op odd(largest, OpKind::ReLU, {{largest, f32, Dims{}, Dims{}, Property::host_scalar}},
         {{99, f32}});
  odd.name = "an \"inf\" \\ nan\n\u00e9";
  odd.after = {0};
  graph.add(odd);
  return graph;
}

TEST(Json, AGraphSurvivesARoundTrip) {
  EXPECT_TRUE(from_json(to_json(sample())) == sample()) << to_json(sample());
}

TEST(Json, FloatsSurviveExactly) {
  for (const float alpha :
       {0.1F, 1.0F / 3, 1e-12F, -0.0F, 16777216.0F, 7.038531e-26F, Limits::max(),
        Limits::denorm_min(), -Limits::infinity(), Limits::quiet_NaN()}) {
    Builder builder;
    builder.op(OpKind::Elu, {builder.input(f32, {1})}, {attr::alpha(alpha)});
    const float read = from_json(to_json(builder.finish())).ops()[0].attributes[attr::alpha];
    EXPECT_EQ(std::bit_cast<uint32_t>(read), std::bit_cast<uint32_t>(alpha)) << alpha;
  }
}

constexpr std::string_view clamp = R"({"graph": [{
  "id": 3, "name": "inf", "kind": "Clamp",
  "attrs": {"min": {"type": "f32", "value": -inf}, "max": {"type": "f32", "value": inf}},
  "inputs": [{"id": 1, "dtype": "f32", "shape": [2, 3], "stride": [3, 1]}],
  "outputs": [{"id": 2, "dtype": "f32", "shape": [-9223372036854775808]}]
}]})";

std::string clamp_with(std::string_view old, std::string_view fresh) {
  return std::string(clamp).replace(clamp.find(old), old.size(), fresh);
}

TEST(Json, ReadsBareInfinitiesAndUnknownRanks) {
  const Op op = from_json(clamp).ops().at(0);
  EXPECT_EQ(op.attributes[attr::min], -Limits::infinity());
  EXPECT_EQ(op.attributes[attr::max], Limits::infinity());
  EXPECT_EQ(op.name, "inf");
  EXPECT_EQ(op.outputs[0].shape, std::nullopt);
}

TEST(Json, ReadsAByteOrderMarkAndWindowsLineEnds) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : to_json(sample())) text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_TRUE(from_json(text) == sample());
}

TEST(Json, ReadsAGraphAsAScriptMightWriteIt) {
  Builder builder;
  const auto x =
      builder.clamp(builder.input(f32, {2, 30}), -Limits::infinity(), Limits::infinity());
  const auto rest =
      builder.op(OpKind::Slice, {x},
                 {attr::axis(-1), attr::start(1), attr::stop(std::numeric_limits<int64_t>::max())});
  builder.op(OpKind::ReduceSum, {rest}, {attr::axes({0}), attr::keep_dims(true)});
  const Graph read = from_json(R"({"note": {"graph": [1]}, "graph": [
    {"outputs": [{"dtype": "f32", "id": 2.0, "shape": [-9.223372036854776e18]}], "kind": "Clamp", "id": 0.0,
     "attrs": {"min": {"value": -Infinity, "type": "f32", "unit": null},
               "max": {"value": Infinity, "type": "f32"}}, "name": "clamp_0",
     "inputs": [{"stride": [3e1, 1.0], "shape": [2.0, 30], "dtype": "f32", "id": 1, "tag": NaN}]},
    {"id": 1, "kind": "Slice", "name": "slice_1", "after": null, "colour": "red",
     "attrs": {"stop": {"type": "s64", "value": 9.223372036854776e18},
               "start": {"type": "s64", "value": 1.0}, "axis": {"type": "s64", "value": -1.0}},
     "inputs": [{"id": 2, "dtype": "f32", "shape": [2, 30], "stride": [30, 1]}],
     "outputs": [{"id": 3, "dtype": "f32", "shape": [2, 29], "stride": [29, 1]}]},
    {"id": 2, "kind": "ReduceSum", "name": "reducesum_2",
     "attrs": {"keep_dims": {"type": "bool", "value": true}, "axes": {"type": "s64[]", "value": [0.0]}},
     "inputs": [{"id": 3, "dtype": "f32"}],
     "outputs": [{"id": 4, "dtype": "f32", "shape": [1, 29], "stride": [29, 1]}]}
  ], "fpmath_mode_apply_to_int": false})");
  EXPECT_EQ(to_json(infer_shapes(read)), to_json(builder.finish()));
}

TEST(Json, ErrorsNameTheOpAndTheCause) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"", "not JSON"},
      {std::string(clamp.substr(0, 80)), "not JSON"},
      {"[]", "expected an object"},
      {"{}", "key \"graph\" is missing"},
      {std::string(100, '['), "nested deeper"},
      {clamp_with("\"id\": 3", "\"id\": -3"), "graph[0]: id: expected an id"},
      {clamp_with("Clamp", "Clump"), "op 3: kind: expected an op kind, found \"Clump\""},
      {clamp_with("-inf", "[]"), "op 3 \"inf\" (Clamp): attrs: min: expected a number"},
      {clamp_with("\"stride\"", R"("layout_type": "Strided", "stride")"),
       "layout_type: expected strided, any"},
      {clamp_with("\"id\": 1", "\"id\": 1e17"), "id: expected an id"},
      {clamp_with("[2, 3]", "[2.5, 3]"), "(Clamp): inputs: tensor 1: shape: expected a 64-bit"}};
  for (const auto& fault : cases)
    EXPECT_TRUE(
        fails_with(Status::invalid_argument, fault.second, [&] { from_json(fault.first); }));
}

TEST(Json, SavesAndLoadsAndNamesTheFileAtFault) {
  const std::string file = cat(testing::TempDir(), "tenon_", getpid(), ".json");
  save_json(sample(), file);
  EXPECT_TRUE(load_json(file) == sample());
  std::ofstream(file) << "{";
  EXPECT_TRUE(fails_with(Status::invalid_argument, file + ": not JSON", [&] { load_json(file); }));
  std::filesystem::remove(file);
  EXPECT_TRUE(fails_with(Status::io_error, file, [&] { load_json(file); }));
}

}  // namespace
}  // namespace tenon
