#include "patterns/matcher.hpp"

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "patterns/vocabulary.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::patterns {
namespace {

using enum OpKind;

constexpr Capture x{"x"};
constexpr Capture y{"y"};

Pattern relu(Pattern operand) { return op(is_spec<ReLU>, {std::move(operand)}); }

class Matching : public testing::Test {
 protected:
  /// `ops` may use the inputs %a and %b.
  void given(std::string_view ops) { graph_ = ir::parse(cat("%a: f32[2,2], %b: f32[2,2]\n", ops)); }

  std::optional<Match> at(std::string_view root, const Pattern& pattern,
                          std::function<bool(ir::NodeId)> may_absorb = {}) {
    mismatch_ = {};
    return match(pattern, graph_, test::producer_named(graph_, root),
                 {std::move(may_absorb), &mismatch_});
  }

  /// The results of the matched nodes, root first.
  std::string matched(std::string_view root, const Pattern& pattern) {
    const std::optional<Match> found = at(root, pattern);
    if (!found) return "nothing";
    std::vector<std::string> names;
    for (const ir::NodeId id : found->nodes())
      names.push_back(graph_.output_of(graph_.node(id)).name);
    return join(names);
  }

  std::string reason() const {
    return cat(graph_.value(mismatch_.value).name, " ", mismatch_.reason);
  }

  ir::Graph graph_;
  Mismatch mismatch_;
};

constexpr std::string_view layer = R"(
    %p: f32[2,2] = MatMul(%a, %b)
    %r: f32[2,2] = ReLU(%p)
    %s: f32[2,2] = Add(%b, %r)
    %t: f32[2,2] = Tanh(%s))";

TEST_F(Matching, CapturesValues) {
  given(layer);
  const Match found = at("r", relu(y(matmul(x)))).value();
  EXPECT_EQ(found.value(x).name, "a");
  EXPECT_EQ(found.value(y).name, "p");
  EXPECT_EQ(found.result().name, "r");
}

TEST_F(Matching, GivesNoReasonForTheWrongKind) {
  given(layer);
  EXPECT_FALSE(at("r", relu(convolution())));
  EXPECT_EQ(mismatch_.reason, "");
}

TEST_F(Matching, ARepeatedCaptureMeansTheSameValue) {
  given(R"(
    %same: f32[2,2] = MatMul(%a, %a)
    %different: f32[2,2] = MatMul(%a, %b))");
  EXPECT_TRUE(at("same", matmul(x, x)));
  EXPECT_FALSE(at("different", matmul(x, x)));
}

TEST_F(Matching, SwapsOperandsOnlyIfAllowed) {
  given(layer);
  EXPECT_FALSE(at("s", op(is_spec<Add>, {relu(x), y})));
  EXPECT_EQ(at("s", op(is_spec<Add>, {relu(x), y}, Pattern::Operands::either_order))
                .value()
                .value(y)
                .name,
            "b");
}

TEST_F(Matching, OneOfForgetsAChoiceThatFailsLater) {
  given(layer);
  // The first choice binds x to %b, which the second operand then contradicts.
  const Match found = at("s", op(is_spec<Add>, {one_of({x, y}), relu(x)})).value();
  EXPECT_EQ(found.value(x).name, "p");
  EXPECT_EQ(found.value(y).name, "b");
}

TEST_F(Matching, MaybeTakesOneLinkOrNone) {
  given(layer);
  const Pattern pattern = maybe(post_op(previous), matmul());
  EXPECT_EQ(matched("p", pattern), "p");
  EXPECT_EQ(matched("r", pattern), "r, p");
  EXPECT_EQ(matched("s", pattern), "nothing");
}

TEST_F(Matching, RepeatFollowsAChainUpToItsLimit) {
  given(layer);
  EXPECT_EQ(matched("t", repeat(post_op(previous), matmul())), "t, s, r, p");
  EXPECT_EQ(matched("t", repeat(post_op(previous), matmul(), 2)), "nothing");
}

TEST_F(Matching, RepeatGivesUpOnALongChainOfSquares) {
  // Each link can be followed in two ways, so trying them all would never end.
  std::string ops = "%v0: f32[2,2] = ReLU(%a)\n";
  for (int i = 0; i < 40; ++i)
    ops += cat("%v", i + 1, ": f32[2,2] = Multiply(%v", i, ", %v", i, ")\n");
  given(ops);
  EXPECT_FALSE(at("v40", repeat(post_op(previous), matmul())));
}

TEST_F(Matching, WhereSaysWhyItRefuses) {
  given(layer);
  const ValueTest is_a = [](const Match& m, ir::ValueId id) {
    return m.graph().value(id).name == "a";
  };
  EXPECT_TRUE(at("p", matmul(any().where(is_a, "is not a"))));
  ASSERT_FALSE(at("p", matmul(any(), any().where(is_a, "is not a"))));
  EXPECT_EQ(reason(), "b is not a");
}

TEST_F(Matching, RefusesAnInteriorValueThatOthersNeed) {
  given(cat(layer, "\n%other: f32[2,2] = Exp(%p)"));
  ASSERT_FALSE(at("r", relu(matmul())));
  EXPECT_EQ(reason(), "p has another user");

  given(cat(layer, "\nreturn %t, %p"));
  ASSERT_FALSE(at("r", relu(matmul())));
  EXPECT_EQ(reason(), "p is an output");
}

TEST_F(Matching, ASharedOpStaysOutsideTheMatch) {
  given(cat(layer, "\nreturn %t, %p"));
  EXPECT_EQ(matched("r", relu(shared(matmul()))), "r");
}

TEST_F(Matching, AbsorbsOnlyWhatItMay) {
  given(layer);
  const auto nothing = [](ir::NodeId) { return false; };
  EXPECT_FALSE(at("r", relu(matmul()), nothing));
  EXPECT_TRUE(at("r", relu(any()), nothing));
}

TEST_F(Matching, OneWordMatchesSpecAndInternalOps) {
  given(R"(
    %s: f32[2,2] = eltwise(%a) {steps=[sigmoid]}
    %m: f32[2,2] = Multiply(%s, %a))");
  EXPECT_EQ(matched("m", swish(x)), "m, s");
}

}  // namespace
}  // namespace tenon::patterns
