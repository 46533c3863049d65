#include <iostream>

#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/blame.hpp"
#include "tools/support/check.hpp"
#include "tools/support/safetensors.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"

namespace tenon::tools {
namespace {

void print_partitions(const Session& session) {
  constexpr size_t most_named = 8;
  size_t number = 0;
  for (const Session::Step& step : session.steps()) {
    const std::vector<Op>& ops = step.partition.ops();
    std::vector<OpKind> kinds;
    for (size_t i = 0; i < std::min(ops.size(), most_named); ++i) kinds.push_back(ops[i].kind);
    std::vector<std::string> kernels;
    for (const KernelInfo& kernel : step.code.kernels())
      if (!kernel.hoisted && !std::ranges::contains(kernels, kernel.implementation))
        kernels.push_back(kernel.implementation);
    std::cout << cat("partition ", number++, " (", step.partition.pattern(),
                     "): ", join(kinds, " "),
                     ops.size() > most_named ? cat(" and ", ops.size() - most_named, " more") : "",
                     " -> ", join(kernels), "\n");
  }
}

}  // namespace

int RunCommand::operator()() const {
  const Graph loaded = load_graph(graph);
  Tensors data = inputs.empty() ? Tensors() : load_safetensors(inputs, loaded);
  add_sample_inputs(loaded, data, seed);
  Session session =
      with_context([&] { return graph; }, [&] { return Session(loaded, data, policy); });
  if (partitions) print_partitions(session);
  session.run();

  std::vector<const Tensor*> results;
  for (const LogicalTensor& output : loaded.outputs())
    results.push_back(&session.results().at(output.id));
  if (!outputs.empty()) write_file(outputs, to_safetensors(results));
  if (!check) {
    for (const Tensor* result : results)
      std::cout << cat("output ", result->description.id, ": ", to_string(result->description),
                       "\n");
    return 0;
  }
  const std::vector<Comparison> comparisons =
      compare(loaded, reference_outputs(loaded, data), outputs_in(loaded, session.results()));
  for (const Comparison& comparison : comparisons) std::cout << to_string(comparison) << '\n';
  if (std::ranges::all_of(comparisons, &Comparison::matches)) return 0;
  std::cout << std::flush << to_string(blame(loaded, data, policy));
  return exit_mismatch;
}

}  // namespace tenon::tools
