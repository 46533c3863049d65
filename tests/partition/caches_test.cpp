#include "tenon/caches.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include <gtest/gtest.h>
#include <oneapi/dnnl/dnnl.h>

#include "benchmarks/networks.hpp"
#include "tests/support/graph_harness.hpp"
#include "tools/support/session.hpp"

namespace tenon::test {
namespace {

using namespace types;

// Two products, which need kernels, packed weights and scratch.
class Model {
 public:
  explicit Model(int64_t rows, const Options& options = {}) : rows_(rows * 16, 1) {
    Builder g;
    x_ = g.input(f32, {rows, 16});
    const auto w = g.constant(f32, {16, 16});
    y_ = g.matmul(g.relu(g.matmul(x_, w)), w);
    constants_.bind({w, weights_});
    code_ = partition(g.finish(), Policy::max, options)[0].compile();
  }

  void expect_right_result() const {
    std::vector<float> result(rows_.size());
    code().execute({{x_, rows_}, {y_, result}}, constants_);
    EXPECT_EQ(result, std::vector<float>(rows_.size(), 1024));
  }
  const CompiledPartition& code() const { return code_.value(); }

 private:
  LogicalTensor x_;
  LogicalTensor y_;
  std::vector<float> rows_;
  std::vector<float> weights_ = std::vector<float>(256, 2);
  Constants constants_;
  std::optional<CompiledPartition> code_;
};

Options on_onednn() { return {.disable = {"simd_few_rows", "simd_matmul"}}; }

class ProcessCaches : public testing::Test {
 protected:
  void SetUp() override { clear_caches(); }
  void TearDown() override { set_cache_limits(defaults); }

  const CacheSizes defaults = cache_limits();
};

TEST_F(ProcessCaches, ShowWhatTheyHoldAndClearingLeavesCodeUsable) {
  int capacity = 0;
  dnnl_get_primitive_cache_capacity(&capacity);
  const Model model(64, on_onednn());
  model.expect_right_result();
  EXPECT_GT(cache_usage().kernels, 0);
  EXPECT_GT(cache_usage().primitives, 0);
  EXPECT_NEAR(cache_usage().scratch, model.code().scratch_bytes(), 64);
  EXPECT_GT(estimated_bytes(model.code()), estimated_bytes(Model(64).code()));

  clear_caches();
  EXPECT_EQ(cache_usage(), CacheSizes());
  model.expect_right_result();
  int capacity_after = 0;
  dnnl_get_primitive_cache_capacity(&capacity_after);
  EXPECT_EQ(capacity_after, capacity);
}

TEST_F(ProcessCaches, StayWithinTheirLimits) {
  const CacheSizes limits{.kernels = 2'000'000, .primitives = 1'000'000, .scratch = 100'000};
  const auto expect_within = [&] {
    EXPECT_LE(cache_usage().kernels, limits.kernels);
    EXPECT_LE(cache_usage().primitives, limits.primitives);
    EXPECT_LE(cache_usage().scratch, limits.scratch);
  };
  for (int64_t rows = 2000; rows < 2010; ++rows) Model(rows, on_onednn()).expect_right_result();
  ASSERT_GT(cache_usage().kernels, limits.kernels);
  ASSERT_GT(cache_usage().primitives, limits.primitives);
  ASSERT_GT(cache_usage().scratch, limits.scratch);
  set_cache_limits(limits);
  EXPECT_EQ(cache_limits(), limits);
  expect_within();
  for (int64_t rows = 2010; rows < 2020; ++rows) {
    Model(rows, on_onednn()).expect_right_result();
    expect_within();
  }
  EXPECT_GT(cache_usage().kernels, 0);

  set_cache_limits({});
  Model(64, on_onednn()).expect_right_result();
  EXPECT_EQ(cache_usage(), CacheSizes());
}

TEST_F(ProcessCaches, FreeTheScratchOfIdleAndEndedThreads) {
  const Model model(64);
  std::latch has_run(1);
  std::latch is_cleared(1);
  std::thread other([&] {
    model.expect_right_result();
    has_run.count_down();
    is_cleared.wait();
    model.expect_right_result();
  });
  has_run.wait();
  EXPECT_GT(cache_usage().scratch, 0);
  clear_caches();
  EXPECT_EQ(cache_usage().scratch, 0);
  is_cleared.count_down();
  other.join();
  EXPECT_EQ(cache_usage().scratch, 0);
}

TEST_F(ProcessCaches, CanBeClearedWhileOthersCompileAndExecute) {
  std::atomic<bool> done = false;
  const std::jthread worker([&] {
    for (int64_t round = 0; round < 40; ++round)
      Model(8 + (round % 3), on_onednn()).expect_right_result();
    done = true;
  });
  while (!done) {
    clear_caches();
    std::this_thread::yield();
  }
}

TEST_F(ProcessCaches, CoverAnIntegrationsOwn) {
  struct Own : PartitionCache {
    size_t bytes() const override { return held; }
    void trim_to(size_t bytes) override { held = std::min(held, bytes); }
    size_t held = 1000;
  };
  static Own own;
  add_partition_cache(own);
  EXPECT_EQ(cache_usage().partitions, 1000);
  set_cache_limits({.partitions = 10});
  EXPECT_EQ(own.held, 10);
  clear_caches();
  EXPECT_EQ(own.held, 0);
}

// The same ops, which leave the shapes of all but the constants to the compile.
Graph with_open_shapes(const Graph& graph) {
  Graph open;
  for (Op op : graph.ops()) {
    for (auto* side : {&op.inputs, &op.outputs})
      for (LogicalTensor& tensor : *side)
        if (tensor.property != Property::constant) tensor = {tensor.id, tensor.type};
    open.add(std::move(op));
  }
  return open;
}

TEST_F(ProcessCaches, AnEncoderHoldsOneCopyOfItsWeightsForAllLengths) {
  const auto encoder = [](int64_t length) {
    return benchmarks::bert({.layers = 1, .sequence = length, .width = 64, .heads = 2});
  };
  constexpr int64_t longest = 160;
  const Graph first = encoder(longest);
  const std::vector<Partition> parts = partition(with_open_shapes(first));
  ASSERT_EQ(parts.size(), 1);
  const std::vector<float> values(longest * 256, 0.5F);
  std::vector<float> result(longest * 64);
  Constants weights;
  size_t raw_bytes = 0;
  for (const LogicalTensor& input : first.inputs()) {
    if (input.property != Property::constant) continue;
    weights.bind({input, values});
    raw_bytes += input.bytes();
  }

  size_t packed_bytes = 0;
  size_t kernel_bytes = 0;
  for (int64_t length = longest; length > 0; --length) {
    const Graph shaped = encoder(length);
    std::map<Id, Attributes> extents;
    for (const Op& op : shaped.ops())
      if (op.kind == OpKind::StaticReshape) extents[op.id] = op.attributes;
    const CompiledPartition code = parts[0].with_attributes(extents).compile(shaped.inputs());
    std::vector<Argument> arguments{{code.outputs()[0], result}};
    for (const LogicalTensor& input : code.inputs())
      if (input.property != Property::constant) arguments.emplace_back(input, values);
    code.execute(arguments, weights);

    if (length == longest) packed_bytes = weights.packed_bytes();
    ASSERT_EQ(weights.packed_bytes(), packed_bytes) << length;
    if (length == longest / 4) kernel_bytes = cache_usage().kernels;
  }
  EXPECT_NEAR(packed_bytes, raw_bytes, raw_bytes / 10.0);
  EXPECT_LE(cache_usage().kernels, kernel_bytes * 1.05);
}

}  // namespace
}  // namespace tenon::test
