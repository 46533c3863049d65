#include <gtest/gtest.h>

#include <limits>

#include "interface/text.hpp"
#include "tenon/tenon.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

std::string convolution(const Dims& image, int64_t columns, int64_t pad,
                        std::string_view post = "") {
  const Dims result{image[0], image[1] + pad - 1, image[2] + pad - 1, columns};
  return cat("%x: f32", image, "\n%w: const f32", Dims{3, 3, image[3], columns}, "@",
             Dims{3, 1, 9, 9 * image[3]}, "\n%b: f32[", columns, "]\n%r: f32", result, "\n%y: f32",
             result, " = convolution(%x, %w, %b, %r) {strides=[1,1], dilations=[1,1], pads_begin=",
             Dims{pad, pad}, ", pads_end=[1,1], post=[add(_, $2), add(_, $3)", post, "]}");
}

TEST(Winograd, MatchesAtRaggedSizesWithAnyEpilogue) {
  expect_kernel_matches("simd_winograd", convolution({2, 19, 22, 53}, 70, 1, ", relu"));
  expect_kernel_matches("simd_winograd", convolution({1, 29, 31, 40}, 33, 0, ", swish"));
  expect_kernel_matches("simd_winograd", convolution({3, 5, 9, 96}, 130, 2));
}

TEST(Winograd, GivesNonFiniteValuesOnlyToTheOutputsThatReadThem) {
  Numbers image(size_t{22} * 22 * 48);
  for (size_t i = 0; i < image.size(); ++i) image[i] = static_cast<double>(i % 7) - 3;
  image[5] = std::numeric_limits<double>::quiet_NaN();
  image[((9 * 22) + 7) * 48] = std::numeric_limits<double>::infinity();
  image.back() = -std::numeric_limits<double>::infinity();
  expect_kernel_matches("simd_winograd", convolution({1, 22, 22, 48}, 48, 1),
                        {.inputs = {{0, image}}});
}

TEST(Winograd, StaysWithinItsErrorBound) {
  for (const int64_t channels : {64, 512}) {
    Builder b;
    const auto x = b.relu(b.input(DataType::f32, {1, 22, 22, channels}));
    const auto y = b.convolution(x, b.constant(DataType::f32, {3, 3, channels, 64}));
    const Graph graph = b.finish();
    ASSERT_TRUE(partition(graph).at(0).compile().kernels().back().implementation.starts_with(
        "simd:winograd_4x4"));
    const tools::Tensors inputs = inputs_for(graph);
    EXPECT_LT(relative_error(tools::reference_outputs(graph, inputs).at(y.id),
                             run_guarded(graph, inputs, Policy::max).at(y.id)),
              1e-5);
  }
}

TEST(Winograd, LeavesFewChannelsAndFewPixelsToDirectConvolution) {
  EXPECT_NE(refusal_of("simd_winograd", convolution({1, 64, 64, 3}, 16, 1)), "");
  EXPECT_NE(refusal_of("simd_winograd", convolution({1, 2, 2, 256}, 256, 1)), "");
}

}  // namespace
}  // namespace tenon::test
