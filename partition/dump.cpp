#include "partition/dump.hpp"

#include <unistd.h>

#include <atomic>

#include "backend/text_form.hpp"
#include "interface/files.hpp"
#include "interface/text.hpp"
#include "partition/ir_json.hpp"
#include "tenon/json.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// Only one caller can create a folder, so none is shared, even by processes with equal ids.
fs::path new_folder(const fs::path& parent, const std::string& stem, auto& counter) {
  try {
    fs::create_directories(parent);
    fs::path folder;
    do folder = parent / cat(stem, "-", counter++);
    while (!fs::create_directory(folder));
    return fs::absolute(folder);
  } catch (const fs::filesystem_error& error) {
    fail(Status::io_error, "cannot dump to ", parent.string(), ": ", error.code().message());
  }
}

}  // namespace

fs::path dump_graph(const Graph& graph, const fs::path& root) {
  static std::atomic<int> graphs;
  fs::path folder = new_folder(root, cat("graph-", getpid()), graphs);
  save_json(graph, folder / "graph.json");
  return folder;
}

void dump_partitioning(const Graph& graph, std::span<const Partition> partitions,
                       const fs::path& graph_folder) {
  std::map<Id, Placement> placements;
  for (size_t i = 0; i < partitions.size(); ++i)
    for (const Op& op : partitions[i].ops()) placements[op.id] = {i, partitions[i].supported()};
  write_file(graph_folder / "partitioning.json", to_json(graph, placements));
}

fs::path dump_partition(const Graph& partition, size_t number, const fs::path& graph_folder) {
  int compiles = 0;
  fs::path folder = new_folder(graph_folder, cat("partition-", number), compiles);
  save_json(partition, folder / "graph.json");
  return folder;
}

void compile_with_dumps(passes::Compilation& compilation, const fs::path& folder) {
  int position = 0;
  for (const passes::Pass& pass : passes::pipeline()) {
    ++position;
    if (pass.optional && !compilation.options.enabled(pass.name)) continue;
    passes::compile(compilation, {&pass, 1});
    const std::string stem = cat(position < 10 ? "0" : "", position, "-", pass.name);
    write_file(folder / (stem + ".txt"), ir::print(compilation.graph));
    write_file(folder / (stem + ".json"), to_json(compilation));
  }
}

}  // namespace tenon
