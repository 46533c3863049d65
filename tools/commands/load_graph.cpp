#include <filesystem>

#include "benchmarks/workloads.hpp"
#include "interface/text.hpp"
#include "tenon/json.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/session.hpp"

namespace tenon::tools {

Graph load_any_graph(const std::string& source) {
  std::vector<std::string_view> names;
  std::vector<benchmarks::Workload> built_in(std::from_range, benchmarks::workloads());
  built_in.append_range(benchmarks::single_ops());
  for (const benchmarks::Workload& workload : built_in) {
    if (workload.name == source) return infer_shapes(workload.build());
    names.push_back(workload.name);
  }
  if (source.find_first_of("./") == std::string::npos && !std::filesystem::exists(source))
    fail(Status::invalid_argument, "\"", source, "\" is neither a file nor one of ", join(names));
  const Graph graph = load_json(source);
  return with_context([&] { return source; }, [&] { return infer_shapes(graph); });
}

Graph load_graph(const std::string& source) {
  const Graph graph = load_any_graph(source);
  return with_context([&] { return source; }, [&] { return runnable(graph); });
}

}  // namespace tenon::tools
