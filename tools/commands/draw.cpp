#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/drawing.hpp"

namespace tenon::tools {

int DrawCommand::operator()() const {
  const bool is_svg = output.ends_with(".svg");
  if (!is_svg && !output.ends_with(".dot"))
    fail(Status::invalid_argument, "expected a file name that ends in .dot or .svg, found ",
         output);
  const std::string dot =
      to_dot(after.empty() ? draw_partitions(load_any_graph(graph), policy)
                           : draw_after(load_graph(graph), policy,
                                        {passes::pipeline().data(), &pass_named(after) + 1}));
  write_file(output, is_svg ? dot_to_svg(dot) : dot);
  return 0;
}

}  // namespace tenon::tools
