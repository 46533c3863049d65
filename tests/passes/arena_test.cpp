#include "passes/arena.hpp"

#include <utility>

#include <gtest/gtest.h>

namespace tenon::passes {
namespace {

TEST(ManyGaps, DoNotKeepLargerBlocksFromBeingReused) {
  constexpr size_t line = 64;
  constexpr size_t count = 2000;
  Arena arena;
  for (size_t i = 0; i < 2 * count; ++i) arena.allocate(line);
  for (size_t i = 0; i < count; ++i) arena.release(2 * i * line, line);
  const size_t before = arena.size();

  size_t previous = arena.allocate(2 * line);
  for (size_t i = 0; i < count; ++i)
    arena.release(std::exchange(previous, arena.allocate(2 * line)), 2 * line);
  EXPECT_EQ(arena.size(), before + (4 * line));
  EXPECT_EQ(arena.allocate(line), 0);
}

}  // namespace
}  // namespace tenon::passes
