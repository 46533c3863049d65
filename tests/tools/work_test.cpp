#include "tools/support/work.hpp"

#include <gtest/gtest.h>

#include "backend/rewriter.hpp"

namespace tenon::tools {
namespace {

double flops(const ir::Operation& op, const std::vector<Dims>& inputs, const Dims& output) {
  ir::Graph graph;
  ir::Rewriter rewriter(graph);
  std::vector<ir::ValueId> values;
  for (const Dims& shape : inputs)
    values.push_back(
        rewriter.add_input(values.size(), {DataType::f32, shape}, dense_strides(shape), false));
  return flops_of(graph, *graph.producer_of(rewriter.add(op, values, {DataType::f32, output})));
}

TEST(Work, CountsTwoFlopsForEachTerm) {
  EXPECT_EQ(flops(ir::Matmul(), {{1, 3, 5}, {2, 5, 7}}, {2, 3, 7}), 2 * 2 * 3 * 5 * 7);
  EXPECT_EQ(flops(ir::CompressedMatmul(), {{3, 5}, {5, 7}}, {3, 7}), 2 * 3 * 5 * 7);
  EXPECT_EQ(flops(ir::Attention(), {{3, 5}, {5, 7}}, {3, 4}), 2 * ((3 * 5 * 7) + (3 * 7 * 4)));
  const Dims large{1, 8, 8, 4};
  const Dims small{1, 4, 4, 6};
  constexpr int convolution = 2 * 16 * 9 * 4 * 6;
  EXPECT_EQ(flops(ir::Convolution(), {large, {3, 3, 4, 6}}, small), convolution);
  EXPECT_EQ(flops(ir::Deconvolution(), {small, {3, 3, 6, 4}}, large), convolution);
  EXPECT_EQ(flops(ir::WeightsGradient(), {large, small}, {3, 3, 4, 6}), convolution);
  EXPECT_EQ(flops(ir::DepthwiseBlock{{}, {1, 1, 1}},
                  {large, {1, 1, 4, 10}, {3, 3, 1, 10}, {1, 1, 10, 6}}, small),
            2 * ((64 * 40) + (16 * 90) + (16 * 60)));
  EXPECT_EQ(flops(ir::Concat(), {{2}, {2}}, {4}), 0);
}

}  // namespace
}  // namespace tenon::tools
