#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::kernels {
namespace {

using namespace test;

TEST(PadKernel, PadsEveryAxisInEachWidthOfElement) {
  for (const std::string_view type : {"f32", "bf16", "f16", "s64", "s32", "s8", "u8"})
    expect_kernel_matches("pad",
                          cat("%x: ", type, "[2,3,5,7]\n%y: ", type,
                              "[3,6,7,10] = pad(%x) {begin=[1,0,2,1], end=[0,3,0,2], value=-3}"),
                          {.each_within = 0});
}

TEST(PadKernel, JoinsUnpaddedAxesAndSharesRowsAmongThreads) {
  expect_kernel_matches("pad", R"(
    %x: f32[2,61,67,19]
    %y: f32[2,64,70,19] = pad(%x) {begin=[0,1,2,0], end=[0,2,1,0], value=0.5})",
                        {.each_within = 0});
}

TEST(PadKernel, FollowsAnyStrides) {
  for (const std::string_view from : {"[1,3,15]", "[0,9,2]", "[40,7,1]"})
    for (const std::string_view to : {"[1,4,32]", "[200,20,2]", "[56,7,1]"})
      expect_kernel_matches("pad",
                            cat("%x: f32[3,5,7]@", from, "\n%y: f32[4,8,7]@", to,
                                " = pad(%x) {begin=[0,1,0], end=[1,2,0], value=9}"),
                            {.each_within = 0});
}

}  // namespace
}  // namespace tenon::kernels
