#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "tests/support/rewrite.hpp"
#include "tests/support/thread_count.hpp"

namespace tenon::passes {
namespace {

using namespace test;

constexpr std::string_view pointwise =
    "strides=[1,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0]";
constexpr std::string_view window =
    "strides=[1,1], dilations=[1,1], pads_begin=[1,1], pads_end=[1,1]";

class FuseDepthwise : public testing::Test {
 protected:
  std::string image(int channels) const { return cat("f32[1,", rows_, ",16,", channels, "]"); }

  std::string block() const {
    return cat("%x: ", image(2), ", %e: const f32[1,1,2,16], %b: const f32[16]\n",
               "%w: const f32[3,3,1,16], %p: const f32[1,1,16,2]\n%wide: ", image(16),
               " = convolution(%x, %e, %b) {", pointwise,
               ", post=[add(_, $2), relu]}\n%filtered: ", image(16), " = convolution(%wide, %w) {",
               window, ", groups=16, post=[swish]}\n%y: ", image(2),
               " = convolution(%filtered, %p, %x) {", pointwise, ", post=[add(_, $2)]}\n");
  }

  ThreadCount threads_{1};
  int64_t rows_ = kernels::l2_cache_bytes() / 4096;  // A quarter of the cache.
};

TEST_F(FuseDepthwise, JoinsThreeStages) {
  expect_rewrite(fuse_depthwise, block(),
                 cat("%y: ", image(2), " = depthwise_block(%x, %e, %b, %w, %p, %x) {", window,
                     ", counts=[2,1,2], expand=[add(_, $2), relu], depthwise=[swish], ",
                     "project=[add(_, $2)]}"));
}

TEST_F(FuseDepthwise, LeavesImagesThatOthersNeed) {
  expect_unchanged(fuse_depthwise, block() + "return %wide, %filtered, %y");
}

TEST_F(FuseDepthwise, LeavesImagesThatFitTheCache) {
  rows_ = 8;
  expect_unchanged(fuse_depthwise, block());
}

}  // namespace
}  // namespace tenon::passes
