#include "tests/support/graph_harness.hpp"

#include "interface/text.hpp"
#include "tests/support/guarded_run.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"

namespace tenon::test {

tools::Tensors inputs_for(const Graph& graph, const TensorNumbers& given) {
  tools::Tensors inputs;
  for (const auto& [id, numbers] : given)
    inputs.try_emplace(id, graph.tensor(id), tiled(*graph.tensor(id).shape, numbers));
  tools::add_sample_inputs(tools::runnable(graph), inputs);
  return inputs;
}

tools::Values run_guarded(const Graph& graph, const tools::Tensors& inputs, Policy policy,
                          const Options& options) {
  return run_partitions(graph, partition(graph, policy, options), inputs);
}

void expect_matches_reference(const Graph& graph, const TensorNumbers& given,
                              const Options& options) {
  const tools::Tensors inputs = inputs_for(graph, given);
  const tools::Values expected = tools::reference_outputs(graph, inputs);
  for (const Policy policy : all_policies) {
    SCOPED_TRACE(cat("policy ", policy));
    for (const auto& [id, actual] : run_guarded(graph, inputs, policy, options))
      EXPECT_TRUE(is_close(expected.at(id), actual, tools::tolerance_of(graph))) << "tensor " << id;
  }
}

void expect_outputs(const Graph& graph, const TensorNumbers& given, const TensorNumbers& expected) {
  const tools::Tensors inputs = inputs_for(graph, given);
  const auto expect_in = [&](const tools::Values& outputs, std::string_view source) {
    for (const auto& [id, numbers] : expected)
      EXPECT_TRUE(each_is_close(tiled(outputs.at(id).shape, numbers).data, outputs.at(id).data))
          << "tensor " << id << " under " << source;
  };
  expect_in(tools::reference_outputs(graph, inputs), "the reference");
  for (const Policy policy : all_policies)
    expect_in(run_guarded(graph, inputs, policy), name_of(policy));
}

}  // namespace tenon::test
