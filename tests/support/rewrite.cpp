#include "tests/support/rewrite.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "backend/text_form.hpp"
#include "kernels/reference/evaluate.hpp"

namespace tenon::test {
namespace {

using reference::Array;

std::vector<Array> results_on_seeded_data(const ir::Graph& graph) {
  std::mt19937 random(1);
  std::vector<Array> inputs;
  for (const ir::Port& port : graph.inputs()) {
    const ir::Value& value = graph.value(port.value);
    std::uniform_real_distribution<double> uniform(value.name == "variance" ? 0.5 : -2, 2);
    Array input(value.shape);
    std::ranges::generate(input.data, [&] { return uniform(random); });
    inputs.push_back(reference::round_to(value.type, std::move(input)));
  }
  return reference::evaluate(graph, std::move(inputs));
}

double tolerance_of(const ir::Graph& graph) {
  for (ir::ValueId id = 0; id < graph.value_count(); ++id)
    if (bits_of(graph.value(id).type) == 16) return 0.03;
  return 1e-4;
}

void expect_same_results(const ir::Graph& before, const ir::Graph& after) {
  const std::vector<Array> expected = results_on_seeded_data(before);
  const std::vector<Array> actual = results_on_seeded_data(after);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "output " << i << " of\n" << print(after));
    ASSERT_EQ(actual[i].shape, expected[i].shape);
    EXPECT_TRUE(std::ranges::all_of(expected[i].data, [](double x) { return std::isfinite(x); }));
    EXPECT_LE(reference::relative_error(expected[i], actual[i]), tolerance_of(before));
  }
}

// The lines in front of the first op, or of `return`.
std::string_view input_lines(std::string_view text) {
  const size_t body = std::min(text.find(" = "), text.find("return"));
  return text.substr(0, text.rfind('\n', body) + 1);
}

}  // namespace

passes::Compilation run_passes(const Passes& passes, std::string_view text,
                               const Options& options) {
  const ir::Graph before = ir::parse(text);
  passes::Compilation compilation(before, options);
  for (const auto run : passes.list) {
    run(compilation);
    const auto pass = std::ranges::find(passes::pipeline(), run, &passes::Pass::run);
    verify(compilation.graph, pass == passes::pipeline().end() ? ir::Stage::lowered : pass->leaves);
  }
  expect_same_results(before, compilation.graph);
  return compilation;
}

void expect_graph(const ir::Graph& graph, std::string_view text) {
  const std::string actual = print(graph, ir::Names::renumbered);
  std::string expected(text);
  if (input_lines(text).find('%') == std::string_view::npos)
    expected.insert(0, input_lines(actual));
  EXPECT_EQ(actual, print(ir::parse(expected), ir::Names::renumbered));
}

void expect_rewrite(const Passes& passes, std::string_view before, std::string_view after,
                    const Options& options) {
  expect_graph(run_passes(passes, before, options).graph, after);
}

void expect_unchanged(const Passes& passes, std::string_view text, const Options& options) {
  expect_rewrite(passes, text, text, options);
}

ir::NodeId producer_named(const ir::Graph& graph, std::string_view name) {
  for (const ir::NodeId id : graph.schedule())
    if (graph.output_of(graph.node(id)).name == name) return id;
  throw std::invalid_argument("no op makes %" + std::string(name));
}

}  // namespace tenon::test
