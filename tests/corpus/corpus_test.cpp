// Checks every JSON graph below the folder that TENON_CORPUS names against the reference.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <gtest/gtest.h>

#include "tenon/json.hpp"
#include "tools/support/check.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> graph_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

// Nothing if the file contradicts itself: two descriptions of a tensor, or an op and its shapes.
std::optional<Graph> load_if_consistent(const fs::path& file) {
  try {
    return tools::runnable(load_json(file));
  } catch (const Error& error) {
    if (error.status() != Status::invalid_graph && error.status() != Status::invalid_shape) throw;
    std::cout << "refused " << file.filename() << ": " << error.what() << '\n';
    return std::nullopt;
  }
}

void check(const Graph& graph) {
  tools::Tensors inputs;
  tools::add_sample_inputs(graph, inputs);
  tools::Session session(graph, inputs, Policy::max);
  session.run();
  for (const tools::Comparison& comparison :
       tools::compare(graph, tools::reference_outputs(graph, inputs),
                      tools::outputs_in(graph, session.results())))
    EXPECT_TRUE(comparison.matches()) << to_string(comparison);
}

TEST(Corpus, SurvivesADump) {
  const char* folder = std::getenv("TENON_CORPUS");
  if (folder == nullptr) GTEST_SKIP() << "TENON_CORPUS names no folder";
  const std::vector<fs::path> files = graph_files(folder);
  size_t loaded = 0;
  for (const fs::path& file : files) {
    Graph graph;
    try {
      graph = load_json(file);
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::invalid_graph) << error.what();
      continue;
    }
    ++loaded;
    const std::string dump = to_json(graph);
    const Graph again = from_json(dump);
    EXPECT_TRUE(again == graph && to_json(again) == dump) << file;
  }
  std::cout << "loaded " << loaded << " of " << files.size() << " files\n";
  EXPECT_GT(loaded, files.size() * 9 / 10);
}

TEST(Corpus, MatchesTheReference) {
  const char* folder = std::getenv("TENON_CORPUS");
  if (folder == nullptr) GTEST_SKIP() << "TENON_CORPUS names no folder";
  const std::vector<fs::path> files = graph_files(folder);
  ASSERT_FALSE(files.empty()) << folder << " holds no JSON file";

  size_t refused = 0;
  for (const fs::path& file : files) {
    SCOPED_TRACE(file.string());
    try {
      if (const std::optional<Graph> graph = load_if_consistent(file))
        check(*graph);
      else
        ++refused;
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  // Many refusals would speak of a fault in shape inference, and not in the files.
  EXPECT_LE(refused, 1 + (files.size() / 25));
}

}  // namespace
}  // namespace tenon::test
