#include <format>

#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

std::string moments_of(std::string_view image, int groups) {
  return std::format("%x: {0}\n%mean: f32[2,{1}], %variance: f32[2,{1}] = moments(%x)", image,
                     groups);
}

TEST(Moments, TakeAnyGroupsInAnyLayout) {
  for (const char* image : {"f32[2,35,36]", "bf16[2,35,36]", "f32[2,1,36]", "f32[2,1500,36]",
                            "f32[2,35,36]@[1260,1,35]", "f32[2,35,36]@[2800,80,2]"})
    for (const int groups : {1, 4, 36})
      expect_kernel_matches("simd_moments", moments_of(image, groups));
}

TEST(Moments, SurviveALargeMean) {
  for (const Numbers& values : {Numbers{1234.567}, Numbers{1000000.3}, Numbers{9999, 10000, 10001}})
    expect_kernel_matches("simd_moments", moments_of("f32[2,500,20]", 2),
                          {.inputs = {{0, values}}, .each_within = 1e-5});
}

}  // namespace
}  // namespace tenon::test
