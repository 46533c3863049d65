#include <filesystem>
#include <iostream>

#include "interface/text.hpp"
#include "tenon/json.hpp"
#include "tenon/partition.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/printable.hpp"

namespace tenon::tools {

int ExplainCommand::operator()() const {
  // Nothing runs, so a file may hold Wildcards and unknown shapes.
  const Graph loaded = std::filesystem::exists(graph) ? load_json(graph) : load_graph(graph);
  std::cout << printable_lines(
      with_context([&] { return graph; }, [&] { return explain(loaded, policy); }));
  return 0;
}

}  // namespace tenon::tools
