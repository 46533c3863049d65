#include <cstdlib>
#include <new>

#include "tests/support/graph_harness.hpp"
#include "tools/support/session.hpp"

namespace {
thread_local size_t allocations = 0;
}  // namespace

// Replaces the allocator of this whole program, to count what each thread asks of it.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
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

}  // namespace
}  // namespace tenon::test
