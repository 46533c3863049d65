#include <format>

#include "interface/dims.hpp"
#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

// Calls `check` with a function that spells the type of an image, for each type and layout.
void for_each_form(const auto& check) {
  for (const char* type : {"f32", "bf16"})
    for (const bool planar : {false, true})
      check([&](const Dims& shape) {
        const int64_t last = rank_of(shape) - 1;
        return cat(type, shape, "@",
                   strides_in_order(shape, moving_axis(last + 1, last, planar ? 1 : last)));
      });
}

constexpr const char* window =
    "kernel=[3,3], strides=[2,3], dilations=[1,1], pads_begin=[1,2], pads_end=[0,1]";

TEST(Lines, PoolAndSpread) {
  for_each_form([](const auto& image) {
    const std::string large = image({2, 8, 55, 3});
    const std::string small = image({2, 4, 19, 3});
    for (const char* kind : {"average=false", "average=true", "average=true, count_padding=true"})
      expect_kernel_matches("simd_planar_pool", std::format("%x: {}\n%y: {} = pool(%x) {{{}, {}}}",
                                                            large, small, window, kind));
    for (const bool counts : {false, true})
      expect_kernel_matches(
          "simd_spread", std::format("%x: {}\n%y: {} = spread(%x) {{{}, count_padding={}}}", small,
                                     large, window, counts));
  });
}

TEST(Lines, LeaveAveragesOfIntegersAlone) {
  EXPECT_EQ(
      refusal_of("simd_planar_pool",
                 std::format("%x: s8[2,8,55,3]\n%y: s8[2,4,19,3] = pool(%x) {{{}, average=true}}",
                             window)),
      "it would not round integers exactly");
}

TEST(Lines, UnpoolAcrossBandsAndWithTies) {
  for_each_form([](const auto& image) {
    const std::string text = std::format("%x: {0}, %g: {1}\n%y: {0} = unpool(%x, %g) {{{2}}}",
                                         image({2, 40, 55, 3}), image({2, 20, 19, 3}), window);
    expect_kernel_matches("simd_unpool", text);
    expect_kernel_matches("simd_unpool", text,
                          {.inputs = {{0, {1, 1, -inf, 1, 0, 1, 1, -inf, -inf, 0, 1, 1, nan}}}});
  });
}

TEST(Lines, ResampleBothWaysWithAnEpilogue) {
  for_each_form([](const auto& image) {
    for (int flags = 0; flags < 8; ++flags)
      expect_kernel_matches("simd_resample",
                            std::format(R"(
          %x: {}, %c: f32[5]
          %y: {} = resample(%x, %c) {{linear={}, align_corners={}, transposed={}, post=[mul(_, $1), relu]}})",
                                        image({2, 2, 6, 9, 5}), image({2, 3, 4, 21, 5}),
                                        (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0));
  });
}

TEST(Lines, WriteSomeChannelsOfAWiderImage) {
  expect_kernel_matches("simd_resample", R"(
      %x: f32[2,3,5,19]
      %y: f32[2,7,9,19]@[1890,270,30,1] = resample(%x) {linear=true})");
}

TEST(Lines, KeepNanAndInfinityToTheirOwnWindows) {
  for (const char* op :
       {"pool(%x) {kernel=[2], strides=[2], dilations=[1], pads_begin=[0], pads_end=[0]}",
        "resample(%x) {linear=true}"})
    expect_kernel_matches(
        *op == 'p' ? "simd_planar_pool" : "simd_resample",
        cat("%x: f32[1,10,1]\n%y: f32[1,5,1] = ", op),
        {.inputs = {{0, {nan, 1, 1, nan, -inf, -inf, inf, 1, 2, 4}}}, .each_within = 0});
}

}  // namespace
}  // namespace tenon::test
