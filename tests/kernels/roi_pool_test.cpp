#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

// Plain, whole, inverted, empty, overhanging, outside, huge, not finite, and of no image.
const std::vector<std::array<double, 5>> boxes{
    {0, 0.1, 0.2, 0.7, 0.9}, {1, 0, 0, 1, 1},   {1, 0.9, 0.8, 0.1, 0.3}, {0, 0.5, 0.5, 0.5, 0.5},
    {1, -0.4, -1, 1.3, 1.7}, {0, 2, 2, 3, 3},   {1, -3, -3, -2, -2},     {1, -1e8, -1e8, 1e8, 1e8},
    {0, 0, 0, 3e38, 1},      {0, nan, 0, 1, 1}, {0, 0, -inf, 1, inf},    {2, 0, 0, 1, 1},
    {-1, 0, 0, 1, 1},        {0.5, 0, 0, 1, 1}, {nan, 0, 0, 1, 1},       {1e30, 0, 0, 1, 1}};

TEST(RoiPool, TakesAnyBoxAndAnyNumberOfChannels) {
  Numbers flat;
  for (const auto& box : boxes) flat.append_range(box);
  for (const char* how : {"scale=7.5", "bilinear=true"})
    for (const char* sizes : {"3,4", "1,1", "11,2"})
      for (const int channels : {1, 16, 75})
        expect_kernel_matches("simd_roi_pool",
                              std::format(R"(
            %x: f32[2,7,9,{0}], %boxes: f32[16,5]@[1,17]
            %y: f32[16,{1},{0}] = roi_pool(%x, %boxes) {{{2}}})",
                                          channels, sizes, how),
                              {.inputs = {{1, flat}}, .each_within = 1e-6});
}

}  // namespace
}  // namespace tenon::test
