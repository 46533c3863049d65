#include "tools/support/safetensors.hpp"

#include <cstring>

#include "tests/support/errors.hpp"

namespace tenon::tools {
namespace {

using namespace types;

const reference::Array six_values({2, 3}, {0, 1, 2, 3, 4, 5});

Graph graph_taking(const LogicalTensor& input) {
  Graph graph;
  graph.add({0, OpKind::Wildcard, {input}});
  return graph;
}

Tensor round_trip(const Tensor& tensor, const LogicalTensor& input) {
  return std::move(parse_safetensors(to_safetensors({&tensor}), graph_taking(input)).at(input.id));
}

std::string file_of(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header + data;
}

// A file for a graph whose one input, 7, is f32[2].
Tensors parse(const std::string& content) {
  return parse_safetensors(content, graph_taking({7, f32, Dims{2}}));
}

testing::AssertionResult refuses(const std::string& content, std::string_view cause) {
  return test::fails_with(Status::invalid_argument, cause, [&] { parse(content); });
}

std::string file_with_entry(const std::string& fields) {
  return file_of(R"({"7": {)" + fields + "}}", std::string(8, '\0'));
}

TEST(Safetensors, ReadsAFileLaidOutByTheFormat) {
  const std::string header = R"({"__metadata__": {"format": "pt"},
                                 "7": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}})";
  const Tensors tensors = parse(file_of(header, {"\x00\x00\x80\x3f\x00\x00\x20\xc0", 8}));
  EXPECT_EQ(tensors.at(7).values().data, (std::vector<double>{1, -2.5}));
}

TEST(Safetensors, KeepsEveryType) {
  for (const DataType type : {f32, bf16, f16, f8_e4m3, f8_e5m2, s64, s32, s16, s8, u8, s4, u4}) {
    const LogicalTensor described{7, type, six_values.shape};
    EXPECT_EQ(round_trip({described, six_values}, described).values().data, six_values.data)
        << name_of(type);
  }
}

TEST(Safetensors, KeepsBits) {
  const reference::Array bits({3, 3}, {1, 0, 0, 1, 1, 0, 1, 0, 1});
  const LogicalTensor described{7, u1, bits.shape};
  EXPECT_EQ(round_trip({described, bits}, described).values().data, bits.data);
}

TEST(Safetensors, KeepsIntegersThatNoDoubleHolds) {
  const int64_t large = (int64_t{1} << 60) + 1;
  Tensor tensor({7, s64, Dims{}});
  std::memcpy(tensor.memory.data(), &large, sizeof(large));
  EXPECT_EQ(std::memcmp(round_trip(tensor, tensor.description).memory.data(), &large, 8), 0);
}

TEST(Safetensors, IsRowMajorWhateverTheStrides) {
  const Tensor rows({7, f32, six_values.shape}, six_values);
  const Tensor columns({7, f32, six_values.shape, Dims{1, 4}}, six_values);
  EXPECT_EQ(to_safetensors({&columns}), to_safetensors({&rows}));

  const Tensor loaded = round_trip(rows, columns.description);
  EXPECT_EQ(loaded.description.strides, columns.description.strides);
  EXPECT_EQ(loaded.values().data, six_values.data);
}

TEST(Safetensors, RefusesAFileCutAnywhere) {
  const Tensor tensor({7, f32, Dims{2}});
  const std::string whole = to_safetensors({&tensor});
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(refuses(whole.substr(0, size), size < whole.size() - 8 ? "cut short" : "offsets"));
}

TEST(Safetensors, RefusesOtherFormats) {
  EXPECT_TRUE(refuses("1.0, 2.0, 3.0\n", "not a safetensors file"));
  EXPECT_TRUE(refuses(file_of("[1, 2]", ""), "no JSON object"));
  EXPECT_TRUE(refuses(file_of("{\"7\":", ""), "no JSON object"));
}

TEST(Safetensors, NamesTheTensorThatDoesNotFit) {
  EXPECT_TRUE(refuses(file_of(R"({"weight": {}})", ""), "\"weight\" is not named by the id"));
  EXPECT_TRUE(refuses(file_with_entry(R"("dtype": "I32", "shape": [2], "data_offsets": [0, 8])"),
                      "tensor 7: expected F32[2], found I32[2]"));
  EXPECT_TRUE(refuses(file_with_entry(R"("dtype": "F32", "shape": [1], "data_offsets": [0, 4])"),
                      "tensor 7: expected F32[2], found F32[1]"));
  EXPECT_TRUE(refuses(file_with_entry(R"("dtype": "F32", "shape": [2])"), "data_offsets"));
  for (const std::string offsets : {"[0, 4]", "[8, 0]", "[4, 12]", "[-4, 4]", "[0]", "[0, 8, 8]"})
    EXPECT_TRUE(
        refuses(file_with_entry(R"("dtype": "F32", "shape": [2], "data_offsets": )" + offsets),
                "found offsets"));
}

TEST(Safetensors, TakesOnlyWholeNumbersForSizes) {
  EXPECT_TRUE(parse(file_with_entry(R"("dtype": "F32", "shape": [2.0], "data_offsets": [0, 8.0])"))
                  .contains(7));
  for (const std::string extent : {"2.5", "1e300", "true"})
    EXPECT_TRUE(refuses(
        file_with_entry(R"("dtype": "F32", "data_offsets": [0, 8], "shape": [)" + extent + "]"),
        "tensor 7: shape: expected a 64-bit integer"));
}

TEST(Safetensors, RefusesDeepNesting) {
  constexpr size_t depth = 200'000;
  EXPECT_TRUE(
      refuses(file_with_entry(R"("dtype": )" + std::string(depth, '[') + std::string(depth, ']')),
              "dtype: expected a string, found an array"));
}

TEST(Safetensors, RefusesValuesThatTheInputCannotHold) {
  const auto loses = [](DataType stored, const LogicalTensor& input, std::string_view cause) {
    const Tensor tensor({7, stored, Dims{3}}, reference::Array({3}, {1, 1, 16}));
    return test::fails_with(Status::invalid_argument, cause, [&] { round_trip(tensor, input); });
  };
  EXPECT_TRUE(loses(s8, {7, s4, Dims{3}}, "do not fit s4[3], from element 2"));
  EXPECT_TRUE(loses(u8, {7, u4, Dims{3}}, "do not fit u4[3], from element 2"));
  EXPECT_TRUE(loses(u8, {7, u1, Dims{3}}, "do not fit u1[3], from element 2"));
  EXPECT_TRUE(loses(f32, {7, f32, Dims{3}, Dims{0}}, "do not fit f32[3]@[0]"));

  const Tensor repeated({7, f32, Dims{3}, Dims{0}}, reference::Array({3}, {5, 5, 5}));
  EXPECT_EQ(round_trip(repeated, repeated.description).values().data, repeated.values().data);
}

}  // namespace
}  // namespace tenon::tools
