#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "tenon/graph.hpp"

/// Graphs in oneDNN Graph's JSON format. Floats survive a round trip exactly.
namespace tenon {

/// The partition that an op is in.
struct Placement {
  std::size_t partition_id;
  bool supported;
};

TENON_API Graph from_json(std::string_view text);
/// An op whose id is in `placements` gets the attributes `partition_id` and `backend`.
TENON_API std::string to_json(const Graph& graph, const std::map<Id, Placement>& placements = {});

/// Errors name the file.
TENON_API Graph load_json(const std::filesystem::path& file);
/// Writes the file whole or not at all.
TENON_API void save_json(const Graph& graph, const std::filesystem::path& file);

}  // namespace tenon
