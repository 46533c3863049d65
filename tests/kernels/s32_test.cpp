#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

const KernelCheck on_large_numbers{.inputs = {{0,
                                               {2147483647, -2147483648., 16777217, -16777219, 5,
                                                -15, 0, 46341, -7, 2147483645, 1}}},
                                   .each_within = 0};

TEST(S32, FunctionsAreExact) {
  for (const char* step :
       {"abs", "square", "leaky_relu(_, 0.1)", "leaky_relu(_, -2.5)", "clamp(_, -6.5, 1e9)"})
    for (const char* strides : {"[19,1]", "[1,3]", "[0,1]"})
      expect_kernel_matches("simd_s32_function",
                            std::format(R"(
          %x: s32[3,19]@{}
          %y: s32[3,19] = eltwise(%x) {{steps=[{}]}})",
                                        strides, step),
                            on_large_numbers);
}

TEST(S32, PoolsAreExact) {
  for (const char* kind : {"average=false", "average=true", "average=true, count_padding=true"})
    for (const int channels : {1, 8, 21})
      expect_kernel_matches("simd_s32_pool",
                            std::format(R"(
          %x: s32[2,7,6,{0}]
          %y: s32[2,4,6,{0}] = pool(%x) {{kernel=[3,2], strides=[2,1], dilations=[1,2], pads_begin=[3,0], pads_end=[0,2], {1}}})",
                                        channels, kind),
                            on_large_numbers);
}

}  // namespace
}  // namespace tenon::test
