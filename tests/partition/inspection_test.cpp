#include <gmock/gmock.h>

#include "backend/text_form.hpp"
#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tenon/tenon.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tools/support/safetensors.hpp"
#include "tools/support/session.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using namespace types;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string read(const fs::path& file) { return read_file(file, 1U << 20U); }

struct Inspection : testing::Test {
  // Runs with two rows, where the graph says four.
  std::vector<float> run(const CompiledPartition& code, float input) const {
    std::vector<float> inputs(16, input), result(16);
    code.execute({{x.id, inputs}, {y.id, result}}, constants);
    return result;
  }
  CompiledPartition compile(std::string_view settings) {
    return partition(g.finish(), Policy::max, Options().set(settings))[0].compile(
        {{x.id, f32, Dims{2, 8}}});
  }

  ScratchFolder scratch;
  Builder g;
  LogicalTensor x = g.input(f32, {4, 8});
  LogicalTensor w = g.constant(f32, {8, 8});
  LogicalTensor product = g.matmul(x, w);
  LogicalTensor y = g.relu(product);
  std::vector<float> weights = std::vector<float>(64, 0.1F);
  Constants constants{{w, weights}};
};

TEST_F(Inspection, DumpReplaysTheFirstExecution) {
  const CompiledPartition code = compile("dump=out,dump_data=1");
  const std::vector<float> first = run(code, 3);
  run(code, 5);

  const fs::path folder = fs::directory_iterator("out")->path() / "partition-0-0";
  const Graph graph = load_json(folder / "graph.json");
  const tools::Tensors inputs = tools::load_safetensors(folder / "inputs.safetensors", graph);
  tools::Session session(graph, inputs, Policy::max);
  session.run();
  EXPECT_THAT(session.results().at(y.id).values().data, testing::ElementsAreArray(first));
}

TEST_F(Inspection, DumpHoldsThePartitioningAndEachPass) {
  run(compile("dump=out"), 1);
  const fs::path top = fs::directory_iterator("out")->path();
  EXPECT_THAT(read(top / "partitioning.json"), HasSubstr("partition_id"));
  EXPECT_EQ(load_json(top / "partitioning.json"), load_json(top / "graph.json"));
  EXPECT_FALSE(fs::exists(top / "partition-0-0/inputs.safetensors"));
  EXPECT_EQ(ir::parse(read(top / "partition-0-0/01-lower.txt")).schedule().size(), 2);
  const fs::path last = std::ranges::max(
      fs::directory_iterator(top / "partition-0-0"), {}, [](const fs::directory_entry& entry) {
        return entry.path().filename().string().ends_with("plan_memory.json");
      });
  for (const char* key : {"strides", "implementation", "arena_bytes"})
    EXPECT_THAT(read(last), HasSubstr(key));
}

TEST_F(Inspection, EachCompileGetsItsOwnFolder) {
  const Partition part = partition(g.finish(), Policy::max, {.dump = "out"})[0];
  part.compile();
  part.compile({{x.id, f32, Dims{7, 8}}});
  const fs::path top = fs::directory_iterator("out")->path();
  EXPECT_EQ(load_json(top / "partition-0-0/graph.json").tensor(y.id).shape, (Dims{4, 8}));
  EXPECT_EQ(load_json(top / "partition-0-1/graph.json").tensor(y.id).shape, (Dims{7, 8}));
}

TEST_F(Inspection, DumpNeedsAFolderThatItCanWrite) {
  write_file("file", "");
  EXPECT_TRUE(
      fails_with(Status::io_error, "cannot dump to file/out", [&] { compile("dump=file/out"); }));
  EXPECT_TRUE(fails_with(Status::invalid_argument, "dump=DIR", [&] { compile("dump_data=1"); }));
}

TEST_F(Inspection, VerbosePrintsCompilesAndRuns) {
  testing::internal::CaptureStderr();
  EXPECT_THAT(run(compile("verbose=1"), 10), testing::Each(testing::FloatNear(8, 1e-5F)));
  const std::string lines = testing::internal::GetCapturedStderr();
  EXPECT_THAT(lines, ContainsRegex("compile partition 0 .*f32.2,8.*: [0-9.]+ ms"));
  EXPECT_THAT(lines, ContainsRegex("run partition 0 matmul .*: [0-9.]+ ms"));
}

TEST_F(Inspection, ExplainsAFusedLayer) {
  const std::string text = explain(g.finish(), Policy::max, Options().set("disable=simd_matmul"));
  EXPECT_THAT(text, ContainsRegex("matmul by dnnl.*: matmul_[0-9], relu_[0-9]"));
  for (const char* part : {"partition 0 (matmul): 2 ops", "simd_matmul refused: it is disabled",
                           "bytes of packed constants", "no near misses"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST_F(Inspection, ExplainsASecondUserUnderEachPolicy) {
  g.matmul(product, w);
  const Graph graph = g.finish();
  const std::string miss = cat("matmul_", graph.ops()[0].id, " and relu_", graph.ops()[1].id,
                               " not fused: tensor ", product.id);
  EXPECT_THAT(explain(graph), HasSubstr(miss + " has another user"));
  EXPECT_THAT(explain(graph, Policy::fusion), HasSubstr(miss + " has another user"));
  EXPECT_THAT(explain(graph, Policy::debug), HasSubstr(miss + " crosses partitions"));
}

TEST_F(Inspection, ExplainsAttentionWhoseWeightsEscape) {
  const LogicalTensor shares = g.output(g.softmax(g.matmul(x, w)));
  g.matmul(shares, g.input(f32, {8, 8}));
  EXPECT_THAT(explain(g.finish()),
              HasSubstr(cat("not fused: tensor ", shares.id, " has another user")));
}

}  // namespace
}  // namespace tenon::test
