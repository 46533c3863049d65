#include <limits>

#include <gtest/gtest.h>

#include "tenon/tenon.hpp"
#include "tests/fuzz/seeds.hpp"

namespace tenon::fuzz {
namespace {

template <class T>
std::vector<T> extremes_like(const T& /*value*/) {
  return {};
}

std::vector<int64_t> extremes_like(int64_t /*value*/) {
  using Limits = std::numeric_limits<int64_t>;
  return {0,
          -1,
          1L << 16,
          1L << 30,
          -(1L << 30),
          1L << 31,
          (1L << 32) + 1,
          1L << 56,
          Limits::max(),
          Limits::min()};
}

std::vector<float> extremes_like(float /*value*/) {
  using Limits = std::numeric_limits<float>;
  return {0, -1, Limits::denorm_min(), Limits::max(), -Limits::infinity(), Limits::quiet_NaN()};
}

template <class T>
std::vector<std::vector<T>> extremes_like(const std::vector<T>& list) {
  std::vector<std::vector<T>> lists{{}, std::vector<T>(max_rank + 1, 1)};
  for (const T extreme : extremes_like(T{})) {
    lists.emplace_back(std::max<size_t>(list.size(), 1), extreme);
    if (list.size() > 1) lists.emplace_back(list).back() = extreme;
  }
  return lists;
}

void expect_error_or_code(const Op& op) {
  Graph graph;
  try {
    graph.add(op);
    for (const Partition& part : partition(infer_shapes(graph)))
      if (part.supported()) part.compile();
  } catch (const Error& error) {
    EXPECT_NE(error.status(), Status::internal) << error.what() << "\n" << to_json(graph);
  }
}

TEST(ExtremeAttributes, AreRefusedOrCompiled) {
  for (const auto& [name, content] : seeds_of(target_named("graph"))) {
    const Graph seed = from_json(content);
    if (seed.ops().size() > 1) continue;
    for (const auto& [key, value] : seed.ops()[0].attributes) {
      SCOPED_TRACE(testing::Message() << key << " of " << name);
      std::visit(
          [&](const auto& held) {
            for (const auto& extreme : extremes_like(held)) {
              Op op = seed.ops()[0];
              op.attributes.set({key, extreme});
              expect_error_or_code(op);
            }
          },
          value);
    }
  }
}

}  // namespace
}  // namespace tenon::fuzz
