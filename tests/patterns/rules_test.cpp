#include "patterns/rules.hpp"

#include "backend/text_form.hpp"
#include "patterns/vocabulary.hpp"
#include "tests/support/rewrite.hpp"

namespace tenon::patterns {
namespace {

using enum OpKind;
using test::expect_graph;

constexpr Capture x{"x"};

template <OpKind kind>
Replacement make(ir::Rewriter& out, const Match& m) {
  return {out.add(ir::Spec{kind}, {m[x]}, m.result())};
}

template <OpKind kind>
Pattern unary(Pattern operand = x) {
  return op(is_spec<kind>, {std::move(operand)});
}

ir::Graph rewritten(const std::vector<Rule>& rules, const Options& options = {}) {
  ir::Graph graph = ir::parse(R"(
    %x: f32[4]
    %a: f32[4] = ReLU(%x)
    %b: f32[4] = ReLU(%a)
    %c: f32[4] = ReLU(%b))");
  apply_rules(graph, rules, options);
  return graph;
}

Rule relu_once() { return {"relu_once", 0, unary<ReLU>(unary<ReLU>()), make<ReLU>}; }

std::vector<Rule> rivals() {
  const Pattern three = unary<ReLU>(unary<ReLU>(unary<ReLU>()));
  return {{"low", 1, three, make<Abs>}, {"high", 2, three, make<Tanh>}};
}

TEST(Rules, TheHighestBenefitWins) { expect_graph(rewritten(rivals()), "%y: f32[4] = Tanh(%x)"); }

TEST(Rules, ADisabledRuleLeavesThePlaceToTheNext) {
  expect_graph(rewritten(rivals(), {.disable = {"high"}}), "%y: f32[4] = Abs(%x)");
}

TEST(Rules, ApplyToEachOthersResultsUntilNoneMatches) {
  const std::vector<Rule> rules{{"to_tanh", 1, unary<Abs>(), make<Tanh>},
                                {"abs_of_tanh", 2, unary<Abs>(unary<Tanh>()), make<Abs>},
                                {"to_abs", 1, unary<ReLU>(), make<Abs>}};
  expect_graph(rewritten(rules), "%y: f32[4] = Tanh(%x)");
}

TEST(Rules, AResultRemembersTheOpsThatItReplaces) {
  const ir::Graph graph = rewritten({relu_once()});
  expect_graph(graph, "%y: f32[4] = ReLU(%x)");
  EXPECT_EQ(graph.producer_of(graph.outputs()[0].value)->origins, (std::vector<Id>{0, 1, 2}));
}

}  // namespace
}  // namespace tenon::patterns
