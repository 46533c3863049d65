#include "tools/support/profile.hpp"

#include <iostream>

#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/samples.hpp"

namespace tenon::tools {

int ProfileCommand::operator()() const {
  const Graph loaded = load_graph(graph);
  Tensors inputs;
  add_sample_inputs(loaded, inputs);
  const std::vector<KernelProfile> kernels =
      with_context([&] { return graph; }, [&] { return profile(loaded, inputs, policy, seconds); });
  std::cout << to_table(kernels);
  if (!trace.empty()) write_file(trace, to_trace(kernels));
  return 0;
}

}  // namespace tenon::tools
