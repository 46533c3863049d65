#include <algorithm>
#include <limits>

#include <gmock/gmock.h>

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

// Some kernels keep tables as long as an axis, which would take gigabytes here.
bool has_long_axis(const LogicalTensor& tensor) {
  return std::ranges::any_of(tensor.shape.value_or(Dims{}),
                             [](int64_t extent) { return extent > 1 << 12; });
}

void expect_error_or_code(const Op& op) {
  Graph graph;
  try {
    graph.add(op);
    const Graph inferred = infer_shapes(graph);
    if (std::ranges::any_of(inferred.outputs(), has_long_axis)) return;
    for (const Partition& part : partition(inferred))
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

TEST(ExtremeAttributes, VastWindowsAreKeptFromOneDnn) {
  for (const OpKind kind : {OpKind::Convolution, OpKind::ConvTranspose}) {
    Builder g;
    const int64_t vast = 1L << 30;
    const bool transposed = kind == OpKind::ConvTranspose;
    g.op(kind, {g.input(DataType::f32, {1, 16, 8}), g.input(DataType::f32, {2, 8, 8})},
         {attr::strides({1}), attr::dilations({transposed ? vast : 1}), attr::pads_begin({0}),
          attr::pads_end({transposed ? 0 : vast})});
    const Partition part =
        partition(g.finish(), Policy::max, {.disable = {"simd_convolution"}}).at(0);
    const CompiledPartition code = part.compile();
    EXPECT_THAT(code.kernels(), testing::Contains(testing::Field(&KernelInfo::implementation,
                                                                 testing::StartsWith("ref"))));
  }
}

}  // namespace
}  // namespace tenon::fuzz
