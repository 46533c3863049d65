#include "backend/text_form.hpp"

#include "backend/verifier.hpp"
#include "interface/text.hpp"
#include "tests/support/errors.hpp"

namespace tenon::ir {
namespace {

using test::fails_with;

TEST(TextForm, PrintsWhatItParsed) {
  const std::string text = R"(%x: f32[2,4]
%w: const f32[4,4]@[1,4]
%packed: f32[4,4] = once pack(%w) {recipe="rows, 4"}
%l: f32[4] = literal() {values=[0.1,-inf,1e-30,3]}
%p: f32[2,4] = matmul(%x, %packed, %l) {post=[add(_, $2), sigmoid, mul(^, _)]}
%e: f32[2,4] = Elu(%p) {alpha=0.3}
%a: bf16[2,4], %m: f32[2,1] = eltwise(%e) {steps=[add(_, @-1), mean, sub(#0, _) -> #2, #1], axis=-1}
%s: bf16[2,2]@[4,1] = slice(%a) {axis=1, start=2}
return %s@[1,2], %m
)";
  EXPECT_EQ(print(parse(text)), text);
}

TEST(TextForm, SkipsCommentsAndDeadOpsAndRenumbers) {
  const Graph graph = parse(
      "%x: f32[] // A scalar.\r\n"
      "%dead: f32[] = Exp(%x)\r\n"
      "%y: f32[] = ReLU(%x)\r\n"
      "return %y");
  EXPECT_EQ(print(graph, Names::renumbered), "%x: f32[]\n%0: f32[] = ReLU(%x)\nreturn %0\n");
}

TEST(TextForm, SignaturesTellStridesAndConstantsApartButNotNames) {
  const auto signature = [](std::string_view name, std::string_view type) {
    const Graph graph = parse(cat(name, ": ", type, "\n%y: f32[2,2] = ReLU(", name, ")"));
    return signature_of(graph, graph.node(0));
  };
  EXPECT_EQ(signature("%a", "f32[2,2]"), signature("%b", "f32[2,2]"));
  EXPECT_NE(signature("%a", "f32[2,2]"), signature("%a", "f32[2,2]@[1,2]"));
  EXPECT_NE(signature("%a", "f32[2,2]"), signature("%a", "const f32[2,2]"));
}

Graph after_input(std::string_view lines) { return parse(cat("%x: f32[2,3]\n", lines)); }

TEST(Parser, NamesTheLineAndTheFault) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"%y: f32[2,3] = ReLU(%z)", "%z is not defined"},
      {"%x: f32[2,3]", "%x is defined twice"},
      {"%y: f33[2]", "expected a data type, found \"f33\""},
      {"%y: f32[2,3] = rellu(%x)", "expected an op, found \"rellu\""},
      {"%y: f32[2,3] = ReLU(%x", "expected \")\", found the end of the line"},
      {"%y: f32[2,3] = ReLU(%x) {alpha=1}", "ReLU has no field alpha"},
      {"%y: f32[2,3] = eltwise(%x) {steps=[add]}", "expected 2 operands for add, found 1"},
      {"return %x %x", "expected the end of the line"}};
  for (const auto& fault : cases)
    EXPECT_TRUE(fails_with(Status::invalid_argument, cat("line 2: ", fault.second),
                           [&] { after_input(fault.first); }));
}

TEST(Verifier, RefusesOpsThatDoNotFitTheirTensors) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"%y: f32[3,2] = ReLU(%x)", "ReLU(%x): expected shape [2,3]"},
      {"%y: f32[2,3] = matmul(%x, %x)", "[..., M, K] and [..., K, N]"},
      {"%y: f32[2,3] = matmul(%x)", "2 operands and one output"},
      {"%y: f32[7] = reshape(%x)", "as many elements as the input"},
      {"%y: bf16[6] = reshape(%x)", "the input's type"},
      {"%y: f32[2,2] = permute(%x) {order=[0,0]}", "the input's axes in the given order"},
      {"%y: f32[2,2] = slice(%x) {axis=1, start=2}", "a part of the input"},
      {"%y: f32[5,3] = concat(%x, %x)", "as long as the inputs together"},
      {"%y: f32[2] = literal() {values=[1]}", "one value for each element"},
      {"%y: f32[2,3] = eltwise(%x) {steps=[add(_, $1)]}", "inputs that are theirs"},
      {"%y: f32[2,3] = eltwise(%x) {steps=[add(_, #0)]}", "only earlier ones"},
      {"%y: f32[2,3] = eltwise(%x) {steps=[relu(^)]}", "no head outside an epilogue"},
      {"%y: f32[2,3] = eltwise(%x) {steps=[softmax]}", "an axis, counted from the end"}};
  for (const auto& fault : cases)
    EXPECT_TRUE(fails_with(Status::invalid_graph, fault.second, [&] { after_input(fault.first); }))
        << fault.first;
}

TEST(Verifier, DemandsMoreAtEachStage) {
  const auto refuses = [](Stage stage, std::string_view lines, std::string_view why) {
    const Graph graph = after_input(lines);
    return fails_with(Status::invalid_graph, why, [&] { verify(graph, stage); });
  };
  using enum Stage;
  EXPECT_TRUE(refuses(lowered, "%y: f32[2,3] = ReLU(%x)", "no spec op after lowering"));
  EXPECT_TRUE(
      refuses(laid_out, "%y: f32[2,3] = eltwise(%x) {steps=[relu]}", "a stride for each axis"));
  EXPECT_TRUE(
      refuses(laid_out, "%y: f32[2,3]@[1,1] = eltwise(%x) {steps=[relu]}", "without overlap"));
  EXPECT_TRUE(refuses(laid_out, "%y: f32[3,2]@[2,1] = permute(%x) {order=[1,0]}",
                      "follow from the input's"));
  EXPECT_TRUE(refuses(laid_out, "return %x", "memory of its own"));
  EXPECT_TRUE(refuses(laid_out, "%y: f32[2,3]@[3,1] = eltwise(%x) {steps=[relu]}\nreturn %y@[1,2]",
                      "the strides asked for"));
}

}  // namespace
}  // namespace tenon::ir
