#include "backend/rewriter.hpp"

#include "backend/text_form.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::ir {
namespace {

using test::expect_graph;

class Rewriting : public testing::Test {
 protected:
  static constexpr ValueId x = 0, c = 1, a = 2, b = 3, y = 4;

  Graph graph_ = parse(R"(
    %x: f32[2,3], %c: const f32[2,3]
    %a: f32[2,3] = Exp(%x)
    %b: f32[2,3] = Tanh(%a)
    %y: f32[2,3] = Add(%b, %b)
    return %y, %b)");
  Rewriter out_{graph_};
};

TEST_F(Rewriting, ReplaceMovesEveryUseAndErasesWhatIsLeft) {
  out_.replace(b, c);
  expect_graph(graph_, "%y: f32[2,3] = Add(%c, %c)\nreturn %y, %c");
  EXPECT_EQ(out_[c].users.size(), 2);
  EXPECT_TRUE(graph_.producer_of(a)->erased);
  EXPECT_TRUE(out_[x].users.empty());
}

TEST_F(Rewriting, SetInputMovesOneUse) {
  out_.set_input(out_[y].producer, 1, x);
  EXPECT_EQ(print_node(graph_, out_[y].producer), "%y: f32[2,3] = Add(%b, %x)");
  EXPECT_EQ(out_[b].users.size(), 1);
  EXPECT_EQ(out_.take_touched(), std::vector{out_[y].producer});
  EXPECT_TRUE(out_.take_touched().empty());
}

TEST_F(Rewriting, RefusesAReplacementOfAnotherShape) {
  EXPECT_TRUE(test::fails_with(Status::internal, "puts f32[6] in the place of f32[2,3]",
                               [&] { out_.replace(b, out_.reshape(x, {6})); }));
}

TEST_F(Rewriting, AddsNothingForAChangeOfNothing) {
  EXPECT_EQ(out_.reshape(x, {2, 3}), x);
  EXPECT_EQ(out_.permute(x, {0, 1}), x);
  EXPECT_EQ(out_.convert(x, DataType::f32), x);
}

TEST_F(Rewriting, OnlyWorkOnConstantsIsConstant) {
  EXPECT_TRUE(out_[out_.add(Concat{0}, {c, c}, {DataType::f32, {4, 3}})].constant);
  EXPECT_FALSE(out_[out_.add(Concat{0}, {c, x}, {DataType::f32, {4, 3}})].constant);
}

std::string steps_of(const BoundProgram& bound) { return print(Eltwise{bound.program}); }

TEST(Formula, WritesEqualStepsOnceAndLeavesOutUnusedOnes) {
  Formula f;
  f(Fn::tanh, f.input(7));
  const BoundProgram bound = f.finish(f(Fn::add, f(Fn::exp, f.input(9)), f(Fn::exp, f.input(9))));
  EXPECT_EQ(steps_of(bound), "eltwise {steps=[exp, add(_, _)]}");
  EXPECT_EQ(bound.inputs, std::vector{9});
}

TEST(Formula, CopiesAResultThatIsNoStep) {
  Formula f;
  EXPECT_EQ(steps_of(f.finish(f.input(3))), "eltwise {steps=[copy]}");
}

TEST(Formula, AnEpilogueHasInputsOfItsOwnAfterTheOperands) {
  Formula f({4, 5});
  EXPECT_TRUE(f.finish(Operand::head()).program.empty());
  const BoundProgram bound = f.finish(f(Fn::sub, f.input(4), Operand::head()));
  EXPECT_EQ(print(Matmul{bound.program}), "matmul {post=[sub($2, _)]}");
  EXPECT_EQ(bound.inputs, (std::vector{4, 5, 4}));
}

TEST(Formula, IncludesAProgramOnOtherOperands) {
  const Program difference{{{Fn::sub, {Operand::input(0), Operand::input(1)}}}, {0}};
  Formula f;
  const std::array operands{Operand(2), f(Fn::relu, f.input(8))};
  EXPECT_EQ(steps_of(f.finish(f.include(difference, operands))),
            "eltwise {steps=[relu, sub(2, _)]}");
}

TEST(Program, IsCutOnlyWhereOneValueCrosses) {
  Formula f;
  const Operand sum = f(Fn::add, Operand::head(), 1);
  const Program program = f.finish(f(Fn::mul, sum, f(Fn::sigmoid, sum))).program;
  EXPECT_TRUE(program.can_cut_before(1));
  EXPECT_FALSE(program.can_cut_before(2));
  EXPECT_EQ(print(Matmul{program.after_cut(1)}), "matmul {post=[sigmoid, mul(^, _)]}");
}

}  // namespace
}  // namespace tenon::ir
