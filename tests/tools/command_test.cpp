// Runs the tenon command as a user would, in a folder of its own.

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "backend/text_form.hpp"
#include "interface/files.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"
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
    const std::string line = "cd '" + folder.string() + "' && " + launcher +
                             "'" TENON_COMMAND "' " + arguments + " >out 2>err";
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
  std::string launcher;  // Goes in front of the command.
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
    EXPECT_EQ(out.contains("partition 1"), policy == "debug");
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
  EXPECT_THAT(out, HasSubstr("first to go wrong: matmul"));
  EXPECT_EQ(err, "");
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

TEST_F(Command, NamesFromFilesStayText) {
  const std::string name = "fc\"1\x1b[2J\u009b";
  auto graph = nlohmann::json::parse(read("layer.json"));
  graph["graph"][0]["name"] = name;
  write_file(folder / "named.json", graph.dump());
  ASSERT_EQ(tenon("profile named.json --seconds 0.001 --trace trace.json"), 0) << err;
  EXPECT_THAT(out, HasSubstr("GFLOP/s"));
  EXPECT_THAT(out, HasSubstr("fc\"1"));
  EXPECT_EQ(out.find_first_of("\x1b\x9b"), std::string::npos);
  EXPECT_EQ(err, "");
  const auto events = nlohmann::json::parse(read("trace.json"))["traceEvents"];
  ASSERT_EQ(events.size(), 1);
  EXPECT_THAT(events[0]["name"].get<std::string>(), testing::StartsWith(name));
  EXPECT_EQ(events[0]["args"]["flops"], 2 * 2 * 3 * 2);

  ASSERT_EQ(tenon("explain named.json"), 0) << err;
  EXPECT_THAT(out, HasSubstr("\\x1b[2J\\x9b"));
  graph["graph"][0]["inputs"][1]["shape"] = {4, 2};
  write_file(folder / "named.json", graph.dump());
  expect_refusal("run named.json", {"\\x1b[2J\\x9b"});
}

TEST_F(Command, BenchReportsBothSidesAsJson) {
  ASSERT_EQ(tenon("bench layer.json --vs onednn --json --seconds 0.001"), 0) << err;
  const auto rows = nlohmann::json::parse(out);
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].at("name"), "layer.json");
  EXPECT_DOUBLE_EQ(rows[0].at("speedup").get<double>(),
                   rows[0].at("onednn_ms").get<double>() / rows[0].at("tenon_ms").get<double>());
}

TEST_F(Command, OptRunsPassesOnJsonAndOnItsOwnText) {
  ASSERT_EQ(tenon("opt layer.json --passes lower,fuse"), 0) << err;
  const std::string fused = out;
  EXPECT_THAT(fused, HasSubstr("= matmul(%t1, %t2) {post=[relu]}"));
  ASSERT_EQ(tenon("opt layer.json --passes lower"), 0);
  EXPECT_NE(out, fused);
  write_file(folder / "lowered.ir", out);
  ASSERT_EQ(tenon("opt --passes fuse lowered.ir"), 0) << err;
  EXPECT_EQ(out, fused);
}

TEST_F(Command, OptPrintsTextThatParsesAfterEveryPass) {
  std::vector<std::string_view> names;
  for (const passes::Pass& pass : passes::pipeline()) {
    names.push_back(pass.name);
    ASSERT_EQ(tenon("opt tiny_mlp_f32 --passes " + join(names, ",")), 0) << err;
    EXPECT_EQ(print(ir::parse(out), ir::Names::renumbered), out);
  }
  write_file(folder / "numbers.ir", "%0: f32[2]\n%1: f32[2] = ReLU(%0)\n");
  ASSERT_EQ(tenon("opt numbers.ir"), 0) << err;
  EXPECT_THAT(out, HasSubstr("%0: f32[2] = ReLU(%input_0)"));
}

TEST_F(Command, OptListsPassesAndRefusesThoseThatCannotRun) {
  ASSERT_EQ(tenon("opt --list"), 0);
  EXPECT_THAT(out, HasSubstr("canonicalize\n  drop_identity\n"));
  expect_refusal("opt", {"--list"});
  const std::string opt = "opt layer.json --passes ";
  expect_refusal(opt + "fuze", {"\"fuze\"", "fuse_attention"});
  expect_refusal(opt + "fuse", {"layer.json", "needs lower", "MatMul"});
  expect_refusal(opt + "lower,assign_layouts,plan_memory", {"needs select_kernels"});
  expect_refusal(opt + "lower,select_kernels", {"needs assign_layouts"});
  expect_refusal(opt + "lower,assign_layouts,fuse", {"fuse cannot run after assign_layouts"});
  write_file(folder / "bad.ir", "%x: f32[2]\n%y: f32[2] = ReLU(%z)\n");
  expect_refusal("opt bad.ir", {"bad.ir", "line 2"});
}

TEST_F(Command, DrawsPartitionsAndLoweredGraphs) {
  ASSERT_EQ(tenon("draw layer.json --policy debug -o ops.dot"), 0) << err;
  EXPECT_THAT(read("ops.dot"), AllOf(HasSubstr("cluster_1"), HasSubstr("<b>ReLU</b>"),
                                     HasSubstr("const f32[3,2]"), HasSubstr("f32[2,3]")));
  ASSERT_EQ(tenon("draw layer.json --after plan_memory -o low.dot"), 0) << err;
  EXPECT_THAT(read("low.dot"), AllOf(Not(HasSubstr("cluster_1")), HasSubstr("post=[relu]"),
                                     HasSubstr("kernel "), Not(HasSubstr("<b>pack"))));
  expect_refusal("draw layer.json -o x.png", {"x.png", ".svg"});
  expect_refusal("draw layer.json --after fuze -o x.dot", {"\"fuze\""});

  Builder b;
  b.wildcard({b.input(f32, {unknown_dim})}, f32, {2});
  save_json(b.finish(), folder / "foreign.json");
  ASSERT_EQ(tenon("draw foreign.json -o foreign.dot"), 0) << err;
  EXPECT_THAT(read("foreign.dot"), AllOf(HasSubstr("framework"), HasSubstr("f32[?]")));
}

TEST_F(Command, DrawSaysWhatToInstallAndKeepsTheOldFile) {
  write_file(folder / "x.svg", "old");
  launcher = "PATH=. ";
  expect_refusal("draw layer.json -o x.svg", {"install the package graphviz"});
  EXPECT_EQ(read("x.svg"), "old");
}

TEST_F(Command, DrawKeepsNamesAsText) {
  auto graph = nlohmann::json::parse(read("layer.json"));
  graph["graph"][0]["name"] = "\"a\" \\N <b>&amp; c\nd\x01\uFFFF\\";
  write_file(folder / "names.json", graph.dump());
  const int status = tenon("draw names.json -o names.svg");
  if (err.contains("cannot run dot")) GTEST_SKIP() << "Graphviz is not installed";
  ASSERT_EQ(status, 0) << err;
  EXPECT_THAT(read("names.svg"),
              HasSubstr(">&quot;a&quot; \\N &lt;b&gt;&amp;amp; c\\nd\\x01\uFFFD\\</text>"));
}

TEST_F(Command, TheManualListsTheOpsAsTheyAre) {
  ASSERT_EQ(tenon("ops"), 0) << err;
  EXPECT_EQ(out, read(TENON_DOCS "/ops.md")) << "Run: build/bin/tenon ops > docs/ops.md";
}

}  // namespace
}  // namespace tenon::tools
