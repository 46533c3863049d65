// Runs the tenon command as a user would, in a folder of its own.

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tenon/builder.hpp"
#include "tenon/json.hpp"
#include "tools/support/safetensors.hpp"

namespace tenon::tools {
namespace {

using namespace types;
using testing::HasSubstr;

class Command : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "tenon-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    Builder b;
    x = b.input(f32, {2, 3});
    w = b.constant(f32, {3, 2});
    y = b.relu(b.matmul(x, w));
    save_json(b.finish(), folder / "layer.json");
  }

  void TearDown() override { std::filesystem::remove_all(folder); }

  int tenon(const std::string& arguments) {
    const std::string line =
        "cd '" + folder.string() + "' && '" TENON_COMMAND "' " + arguments + " >out 2>err";
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    out = read("out");
    err = read("err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  void expect_refusal(const std::string& arguments, const std::vector<std::string>& words) {
    EXPECT_EQ(tenon(arguments), 2) << arguments;
    for (const std::string& word : words) EXPECT_THAT(err, HasSubstr(word));
  }

  std::string read(const std::string& name) const { return read_file(folder / name, 1 << 20); }

  void write(const std::string& name, const std::vector<const Tensor*>& tensors) const {
    write_file(folder / name, to_safetensors(tensors));
  }

  std::filesystem::path folder;
  LogicalTensor x, w, y;
  std::string out, err;
};

TEST_F(Command, RunsGivenInputsUnderEachPolicy) {
  const Tensor x_data(x, {{2, 3}, {1, 2, 3, 4, 5, 6}});
  const Tensor w_data(w, {{3, 2}, {1, -1, 0, 4, 1, -3}});
  const Tensor y_data(y, {{2, 2}, {4, 0, 10, 0}});
  write("in.safetensors", {&x_data, &w_data});
  for (const std::string policy : {"debug", "fusion", "max"}) {
    const std::string options = cat("--policy ", policy, " --outputs ", policy);
    ASSERT_EQ(tenon("run layer.json --inputs in.safetensors --check --partitions " + options), 0)
        << err;
    EXPECT_THAT(out, HasSubstr("output 4 matches"));
    EXPECT_EQ(out.find("partition 1") != std::string::npos, policy == "debug");
    EXPECT_EQ(read(policy), to_safetensors({&y_data}));
  }
}

TEST_F(Command, SeedsTheInputsThatAreNotGiven) {
  ASSERT_EQ(tenon("run tiny_mlp_f32 --outputs first"), 0) << err;
  ASSERT_EQ(tenon("run tiny_mlp_f32 --outputs again"), 0);
  ASSERT_EQ(tenon("run tiny_mlp_f32 --outputs other --seed 2"), 0);
  EXPECT_EQ(read("first"), read("again"));
  EXPECT_NE(read("first"), read("other"));
}

TEST_F(Command, ExitsWithOneOnAMismatch) {
  // The products overflow f32, but cancel in the reference's doubles.
  const Tensor x_data(x, {{2, 3}, {1e30, 1e30, 1, 4, 5, 6}});
  const Tensor w_data(w, {{3, 2}, {1e30, 1, -1e30, 1, 1, 1}});
  write("in.safetensors", {&x_data, &w_data});
  EXPECT_EQ(tenon("run layer.json --inputs in.safetensors --check"), 1) << out << err;
  EXPECT_THAT(out, HasSubstr("output 4 DIFFERS"));
}

TEST_F(Command, NamesTheFileOpAndCause) {
  auto graph = nlohmann::json::parse(read("layer.json"));
  graph["graph"][0]["name"] = "fc1";
  graph["graph"][0]["inputs"][1]["shape"] = {5, 2};
  write_file(folder / "shapes.json", graph.dump());
  expect_refusal("run shapes.json", {"shapes.json", "\"fc1\" (MatMul)", "[5,2]"});

  graph["graph"][0]["kind"] = "Dense";
  write_file(folder / "kind.json", graph.dump());
  expect_refusal("run kind.json", {"kind.json", "Dense"});

  Builder b;
  b.wildcard({b.input(f32, {2})}, f32, {2});
  save_json(b.finish(), folder / "foreign.json");
  expect_refusal("run foreign.json", {"foreign.json", "(Wildcard)"});
}

TEST_F(Command, RefusesBadFiles) {
  write_file(folder / "cut.json", read("layer.json").substr(0, 100));
  expect_refusal("run cut.json", {"cut.json", "line"});
  expect_refusal("run absent.json", {"absent.json", "No such file"});
  expect_refusal("run layer.json --outputs absent/y", {"absent/y"});
  expect_refusal("run layer.json --inputs layer.json", {"layer.json", "not a safetensors file"});

  const Tensor too_small({x.id, f32, Dims{3}});
  write("small", {&too_small});
  expect_refusal("run layer.json --inputs small", {"small", "tensor 1", "expected F32[2,3]"});
}

TEST_F(Command, RefusesBadArguments) {
  expect_refusal("", {"subcommand"});
  expect_refusal("run layer.json --policy fast", {"--policy", "fast"});
  expect_refusal("bench resnet", {"\"resnet\"", "resnet50_f32"});
  EXPECT_EQ(tenon("run --help"), 0);
  EXPECT_THAT(out, HasSubstr("--inputs"));
}

TEST_F(Command, BenchReportsBothSidesAsJson) {
  ASSERT_EQ(tenon("bench layer.json --vs onednn --json --seconds 0.001"), 0) << err;
  const auto rows = nlohmann::json::parse(out);
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].at("name"), "layer.json");
  EXPECT_DOUBLE_EQ(rows[0].at("speedup").get<double>(),
                   rows[0].at("onednn_ms").get<double>() / rows[0].at("tenon_ms").get<double>());
}

TEST_F(Command, TheManualListsTheOpsAsTheyAre) {
  ASSERT_EQ(tenon("ops"), 0) << err;
  EXPECT_EQ(out, read(TENON_DOCS "/ops.md")) << "Run: build/bin/tenon ops > docs/ops.md";
}

}  // namespace
}  // namespace tenon::tools
