#include <cstdlib>
#include <limits>
#include <new>
#include <optional>
#include <thread>

#include "backend/threads.hpp"
#include "tenon/caches.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"
#include "tools/support/session.hpp"

namespace {
thread_local size_t allocations = 0;
// The allocations from the first of these up to the second fail.
thread_local std::pair<size_t, size_t> failing;
}  // namespace

// Replaces the allocator of this whole program, to count what each thread asks of it, and to
// refuse.
void* operator new(size_t bytes) {
  if (const size_t number = allocations++; number >= failing.first && number < failing.second)
    throw std::bad_alloc();
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
// AddressSanitizer's own would not go through the one above.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace tenon::test {
namespace {

using namespace types;

// oneDNN allocates as it runs a primitive, so this graph has none.
TEST(Execution, AllocatesNothingAfterTheFirstCall) {
  Builder g;
  const auto pooled = g.max_pool(g.input(f32, {2, 8, 24}), {2});
  const auto normal = g.group_norm(pooled, 4, g.constant(f32, {24}), g.constant(f32, {24}));
  g.softmax(g.concat({normal, pooled}, 1));
  const Graph graph = g.finish();
  const tools::Tensors inputs = inputs_for(graph);
  tools::Session session(graph, inputs, Policy::max);
  session.run();
  const size_t before = allocations;
  ASSERT_GT(before, 0);
  session.run();
  EXPECT_EQ(allocations, before);
}

struct Shortages {
  std::vector<size_t> lengths = {1, std::numeric_limits<size_t>::max() / 2};  // In allocations.
  size_t stride = 1;
};

// Has `work` run out of memory at each of its allocations in turn, until it needs no more. `reset`
// comes before each attempt, and `check` after it, both with memory.
void fail_each_allocation(const std::function<void()>& reset, const std::function<void()>& work,
                          const std::function<void()>& check, const Shortages& shortages = {}) {
  for (const size_t failures : shortages.lengths) {
    bool was_refused = true;
    size_t reports = 0;
    for (size_t spared = 0; was_refused; spared += shortages.stride) {
      SCOPED_TRACE(spared);
      reset();
      const size_t first = allocations + spared;
      std::exception_ptr thrown;
      failing = {first, first + failures};
      try {
        work();
      } catch (...) {
        thrown = std::current_exception();
      }
      failing = {};
      was_refused = allocations > first;
      if (thrown) {
        ++reports;
        ASSERT_TRUE(fails_with(Status::out_of_memory, "out of memory",
                               [&] { std::rethrow_exception(thrown); }));
      }
      ASSERT_NO_FATAL_FAILURE(check());
    }
    EXPECT_GT(reports, 0);
  }
}

class OutOfMemory : public testing::Test {
 protected:
  OutOfMemory() {
    Builder g;
    x = g.input(f32, {8, 16});
    w = g.constant(f32, {16, 16});
    y = g.softmax(g.matmul(x, g.relu(w)));
    graph = g.finish();
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % 7);
    run(partition(graph)[0].compile(), Constants{{w, weights}});
    expected = result;
  }

  void run(const CompiledPartition& code, const Constants& constants) {
    std::ranges::fill(result, -1);
    code.execute({{x, rows}, {y, result}}, constants);
  }
  void expect_usable(const CompiledPartition& code, const Constants& constants) {
    run(code, constants);
    ASSERT_EQ(result, expected);
  }

  LogicalTensor x;
  LogicalTensor w;
  LogicalTensor y;
  Graph graph;
  std::vector<float> rows = std::vector<float>(128, 0.125F);
  std::vector<float> weights = std::vector<float>(256);
  std::vector<float> result = rows;
  std::vector<float> expected;
};

TEST_F(OutOfMemory, WhilePartitioning) {
  fail_each_allocation([] {}, [&] { partition(graph); },
                       [&] { ASSERT_EQ(partition(graph).size(), 1); });
}

TEST_F(OutOfMemory, WhileCompiling) {
  const Partition part = partition(graph)[0];
  fail_each_allocation(
      clear_caches, [&] { part.compile(); },
      [&] { expect_usable(part.compile(), Constants{{w, weights}}); });
}

TEST_F(OutOfMemory, WhilePackingAndExecuting) {
  for (const Options& options :
       {Options{}, Options{.disable = {"simd_few_rows", "simd_matmul", "dnnl_matmul"}}}) {
    const CompiledPartition code = partition(graph, Policy::max, options)[0].compile();
    std::optional<Constants> constants;
    const auto reset = [&] { constants = Constants{{w, weights}}; };
    reset();
    run(code, *constants);
    expected = result;
    const size_t packed = constants->packed_bytes();
    fail_each_allocation(
        reset, [&] { run(code, *constants); },
        [&] {
          expect_usable(code, *constants);
          ASSERT_EQ(constants->packed_bytes(), packed);
        });
  }
}

TEST_F(OutOfMemory, WhileBinding) {
  const CompiledPartition code = partition(graph)[0].compile();
  std::optional<Constants> constants;
  fail_each_allocation([&] { constants = Constants(); }, [&] { constants->bind({w, weights}); },
                       [&] {
                         constants->bind({w, weights});
                         expect_usable(code, *constants);
                       });
}

TEST_F(OutOfMemory, InOneDnn) {
  const Partition part =
      partition(graph, Policy::max, {.disable = {"simd_few_rows", "simd_matmul"}})[0];
  run(part.compile(), Constants{{w, weights}});
  expected = result;
  // oneDNN ends the process if it cannot allocate again while it unwinds.
  const Shortages brief{.lengths = {1}, .stride = 11};
  fail_each_allocation(
      clear_caches, [&] { run(part.compile(), Constants{{w, weights}}); },
      [&] { expect_usable(part.compile(), Constants{{w, weights}}); }, brief);
}

TEST_F(OutOfMemory, InTheCallersAllocator) {
  const CompiledPartition code = partition(graph)[0].compile();
  Constants constants{{w, weights}};
  constants.allocate_with([](size_t) { return nullptr; });
  EXPECT_TRUE(fails_with(Status::out_of_memory, "packed constants", [&] { run(code, constants); }));
  constants.allocate_with({});
  expect_usable(code, constants);
}

TEST_F(OutOfMemory, ForAnArenaThatNoMachineHas) {
  Builder g;
  const auto source = g.input(f32, {1 << 28, 1 << 28}, Dims{0, 0});
  const auto sums = g.op(OpKind::ReduceSum, {g.softmax(source, 0)}, {attr::axes({1})});
  const CompiledPartition vast = partition(g.finish())[0].compile();
  // On a thread of its own, whose first execution this is.
  std::jthread([&] {
    EXPECT_TRUE(fails_with(Status::out_of_memory, "cannot allocate",
                           [&] { vast.execute({{source, rows}, {sums, result.data()}}); }));
    expect_usable(partition(graph)[0].compile(), Constants{{w, weights}});
  }).join();
}

TEST_F(OutOfMemory, OnAWorkerReachesTheCaller) {
  EXPECT_THROW(parallel_for(2, 2,
                            [](int64_t task, int) {
                              if (task == 1) throw std::bad_alloc();
                            }),
               std::bad_alloc);
}

}  // namespace
}  // namespace tenon::test
