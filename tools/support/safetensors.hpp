#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

// Tensors in the safetensors format, named by id. The format is row-major, and has no 4-bit
// integers: those take a byte each, as I8 or U8.
namespace tenon::tools {

/// Each tensor must be an input of the graph, with its type and shape, and gets its strides.
Tensors parse_safetensors(std::string_view content, const Graph& graph);
Tensors load_safetensors(const std::filesystem::path& file, const Graph& graph);

std::string to_safetensors(const std::vector<const Tensor*>& tensors);

}  // namespace tenon::tools
