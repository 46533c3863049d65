#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tenon/graph.hpp"

/// Graphs in oneDNN Graph's JSON format. Floats survive a round trip exactly.
namespace tenon {

TENON_API Graph from_json(std::string_view text);
TENON_API std::string to_json(const Graph& graph);

/// Errors name the file.
TENON_API Graph load_json(const std::filesystem::path& file);
/// Writes the file whole or not at all.
TENON_API void save_json(const Graph& graph, const std::filesystem::path& file);

}  // namespace tenon
