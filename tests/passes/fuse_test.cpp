#include "interface/text.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::passes {
namespace {

using namespace test;

constexpr std::string_view plane =
    "strides=[1,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0]";
constexpr std::string_view volume =
    "strides=[1,1,1], dilations=[1,1,1], pads_begin=[0,0,0], pads_end=[0,0,0]";

TEST(Fuse, MakesSwishInEitherOrder) {
  for (const char* operands : {"%x, %s", "%s, %x"})
    expect_rewrite({lower, fuse},
                   cat(R"(
      %x: f32[8]
      %s: f32[8] = Sigmoid(%x)
      %y: f32[8] = Multiply()",
                       operands, ")"),
                   "%y: f32[8] = eltwise(%x) {steps=[swish]}");
}

TEST(Fuse, MakesNoSwishOfTwoValues) {
  expect_rewrite({lower, fuse}, R"(
    %x: f32[8], %z: f32[8]
    %s: f32[8] = Sigmoid(%x)
    %y: f32[8] = Multiply(%z, %s))",
                 "%y: f32[8] = eltwise(%x, %z) {steps=[sigmoid, mul($1, _)]}");
}

TEST(Fuse, MakesNoSwishIfTheSigmoidIsNeeded) {
  expect_unchanged(fuse, R"(
    %x: f32[8]
    %s: f32[8] = eltwise(%x) {steps=[sigmoid]}
    %y: f32[8] = eltwise(%x, %s) {steps=[mul(_, $1)]}
    return %y, %s)");
}

constexpr std::string_view matmul_then_swish = R"(
    %x: f32[2,3], %w: f32[3,4]
    %p: f32[2,4] = MatMul(%x, %w)
    %s: f32[2,4] = Sigmoid(%p)
    %y: f32[2,4] = Multiply(%p, %s))";

TEST(Fuse, MakesSwishAPostOp) {
  expect_rewrite({lower, fuse}, matmul_then_swish, "%y: f32[2,4] = matmul(%x, %w) {post=[swish]}");
}

TEST(Fuse, SkipsADisabledRule) {
  expect_rewrite({lower, fuse}, matmul_then_swish,
                 "%y: f32[2,4] = matmul(%x, %w) {post=[sigmoid, mul(^, _)]}",
                 {.disable = {"swish"}});
}

TEST(Fuse, FoldsBiasIntoMatmul) {
  expect_rewrite({lower, fuse}, R"(
    %x: f32[2,3], %w: const f32[3,4], %b: const f32[4]
    %p: f32[2,4] = MatMul(%x, %w)
    %y: f32[2,4] = BiasAdd(%p, %b))",
                 "%y: f32[2,4] = matmul(%x, %w, %b) {post=[add(_, $2)]}");
}

void expect_bias_in_convolution(std::string_view image, std::string_view weights,
                                std::string_view result, std::string_view fields) {
  expect_rewrite(
      {lower, fuse},
      cat("%x: f32", image, ", %w: const f32", weights, ", %b: const f32[4]\n", "%c: f32", result,
          " = Convolution(%x, %w) {", fields, "}\n", "%y: f32", result, " = BiasAdd(%c, %b)"),
      cat("%y: f32", result, " = convolution(%x, %w, %b) {", fields, ", post=[add(_, $2)]}"));
}

TEST(Fuse, FoldsBiasIntoConvolution2d) {
  expect_bias_in_convolution("[1,5,5,2]", "[3,3,2,4]", "[1,3,3,4]", plane);
}

TEST(Fuse, FoldsBiasIntoConvolution3d) {
  expect_bias_in_convolution("[1,3,4,4,2]", "[2,2,2,2,4]", "[1,2,3,3,4]", volume);
}

TEST(Fuse, FoldsBiasIntoDepthwiseConvolution) {
  expect_bias_in_convolution("[1,5,5,4]", "[3,3,1,4]", "[1,3,3,4]", cat(plane, ", groups=4"));
}

TEST(Fuse, FoldsBiasIntoChannelsFirstConvolution) {
  expect_rewrite({lower, canonicalize, fuse},
                 cat(R"(
    %x: f32[1,2,6,6], %w: const f32[3,3,2,4], %b: const f32[4]
    %c: f32[1,4,4,4] = Convolution(%x, %w) {data_format="NCX", )",
                     plane, R"(}
    %y: f32[1,4,4,4] = BiasAdd(%c, %b) {data_format="NCX"})"),
                 cat(R"(
    %image: f32[1,6,6,2] = permute(%x) {order=[0,2,3,1]}
    %c: f32[1,4,4,4] = convolution(%image, %w, %b) {post=[add(_, $2)], )",
                     plane, R"(}
    %y: f32[1,4,4,4] = permute(%c) {order=[0,3,1,2]})"));
}

std::string convolution_then_batch_norm(std::string_view weights, std::string_view post) {
  return cat("%x: f32[1,5,5,2], %w: ", weights, R"([3,3,2,4], %b: const f32[4]
    %gamma: const f32[4], %beta: const f32[4], %mean: const f32[4], %variance: const f32[4]
    %c: f32[1,3,3,4] = convolution(%x, %w, %b) {post=[)",
             post, "], ", plane, R"(}
    %y: f32[1,3,3,4] = BatchNormInference(%c, %gamma, %beta, %mean, %variance) {epsilon=0.5})");
}

constexpr std::string_view norm_scale =
    "%scale: f32[4] = eltwise(%variance, %gamma) {steps=[add(_, 0.5), sqrt, div($1, _)]}";

TEST(Fuse, FoldsBatchNormIntoWeights) {
  expect_rewrite({lower, fuse}, convolution_then_batch_norm("const f32", "add(_, $2)"),
                 cat(norm_scale, R"(
    %scaled: f32[3,3,2,4] = eltwise(%w, %scale) {steps=[mul(_, $1)]}
    %bias: f32[4] = eltwise(%b, %mean, %scale, %beta) {steps=[sub(_, $1), mul_add(_, $2, $3)]}
    %y: f32[1,3,3,4] = convolution(%x, %scaled, %bias) {post=[add(_, $2)], )",
                     plane, "}"));
}

TEST(Fuse, MakesBatchNormAPostOpWhereItCannotFold) {
  for (const auto& [weights, post] : {std::pair("f32", "add(_, $2)"),
                                      {"const bf16", "add(_, $2)"},
                                      {"const f32", "add(_, $2), relu"}})
    expect_rewrite(
        {lower, fuse}, convolution_then_batch_norm(weights, post),
        cat(norm_scale, "\n%y: f32[1,3,3,4] = convolution(%x, %w, %b, %mean, %scale, %beta) {",
            plane, ", post=[", post, ", sub(_, $3), mul_add(_, $4, $5)]}"));
}

TEST(Fuse, KeepsTheOrderAndSidesOfPostOps) {
  expect_rewrite(
      {lower, fuse}, R"(
    %x: f32[2,3], %w: f32[3,4], %r: f32[2,4], %d: f32[4]
    %p: f32[2,4] = MatMul(%x, %w)
    %a: f32[2,4] = Subtract(%r, %p)
    %b: f32[2,4] = ReLU(%a)
    %c: f32[2,4] = Divide(%b, %d)
    %y: f32[2,4] = Tanh(%c))",
      "%y: f32[2,4] = matmul(%x, %w, %r, %d) {post=[sub($2, _), relu, div(_, $3), tanh]}");
}

TEST(Fuse, LetsAPostOpReadTheOpsOwnInput) {
  expect_rewrite({lower, fuse}, R"(
    %x: f32[2,3], %w: f32[3,3]
    %p: f32[2,3] = MatMul(%x, %w)
    %y: f32[2,3] = Add(%p, %x))",
                 "%y: f32[2,3] = matmul(%x, %w, %x) {post=[add(_, $2)]}");
}

TEST(Fuse, MakesNoPostOpOfWhatWouldNotFit) {
  for (const char* user : {"%y: f32[2,4] = eltwise(%p) {steps=[relu]}\nreturn %y, %p",
                           "%y: f32[2,4] = eltwise(%p) {steps=[softmax], axis=-1}",
                           "%y: f32[5,2,4] = eltwise(%p, %larger) {steps=[add(_, $1)]}"})
    expect_unchanged(fuse, cat(R"(
      %x: f32[2,3], %w: f32[3,4], %larger: f32[5,2,4]
      %p: f32[2,4] = matmul(%x, %w))",
                               "\n", user));
}

TEST(Fuse, MergesPointwiseWorkWithWorkAlongAnAxis) {
  expect_rewrite(fuse, R"(
    %x: f32[2,4]
    %a: f32[2,4] = eltwise(%x) {steps=[mul(_, 0.5)]}
    %y: f32[2,4] = eltwise(%a) {steps=[softmax], axis=-1})",
                 "%y: f32[2,4] = eltwise(%x) {steps=[mul(_, 0.5), softmax], axis=-1}");
}

TEST(Fuse, KeepsDifferentAxesApart) {
  expect_unchanged(fuse, R"(
    %x: f32[4,4]
    %a: f32[4,4] = eltwise(%x) {steps=[softmax], axis=-2}
    %y: f32[4,4] = eltwise(%a) {steps=[softmax], axis=-1})");
}

TEST(Fuse, KeepsConstantWorkOutOfEachCall) {
  expect_unchanged(fuse, R"(
    %x: f32[4], %c: const f32[4]
    %a: f32[4] = eltwise(%c) {steps=[exp]}
    %y: f32[4] = eltwise(%x, %a) {steps=[add(_, $1)]})");
}

TEST(Fuse, KeepsTheRoundingOfAnIntegerInBetween) {
  expect_rewrite(
      fuse, R"(
    %x: f32[16]
    %q: s8[16] = eltwise(%x) {steps=[mul(_, 100)]}
    %y: f32[16] = eltwise(%q) {steps=[abs]})",
      "%y: f32[16] = eltwise(%x) {steps=[mul(_, 100), round, clamp(_, -128, 127), abs]}");
}

TEST(Fuse, GivesEachUserItsOwnCoordinates) {
  expect_rewrite(fuse, R"(
    %x: f32[2,4]
    %i: s32[2,4] = eltwise() {steps=[copy(@-1)]}
    %y: f32[2,4] = eltwise(%x, %i) {steps=[add(_, $1)]}
    %z: f32[2,4] = eltwise(%x, %i) {steps=[mul(_, $1)]})",
                 R"(
    %y: f32[2,4] = eltwise(%x) {steps=[add(_, @-1)]}
    %z: f32[2,4] = eltwise(%x) {steps=[mul(_, @-1)]})");
}

TEST(Fuse, ShrinksAShiftedIndexToTheAxisThatItVariesOn) {
  expect_rewrite(fuse, R"(
    %x: f32[2,3,4], %shift: s32[]
    %i: s32[2,3,4] = eltwise(%shift) {steps=[add(@-2, $0)]}
    %keep: boolean[2,3,4] = eltwise(%i) {steps=[greater_equal($0, @-1)]}
    %y: f32[2,3,4] = eltwise(%keep, %x) {steps=[select($0, $1, 5)]})",
                 R"(
    %i: s32[1,3,1] = eltwise(%shift) {steps=[add(@-2, $0)]}
    %y: f32[2,3,4] = eltwise(%i, %x) {steps=[greater_equal($0, @-1), select(_, $1, 5)]})");
}

}  // namespace
}  // namespace tenon::passes
