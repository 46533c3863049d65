#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

// Files of tensors, in the form that partition/safetensors.hpp describes.
namespace tenon::tools {

/// Each tensor must be an input of the graph, with its type and shape, and gets its strides.
Tensors parse_safetensors(std::string_view content, const Graph& graph);
Tensors load_safetensors(const std::filesystem::path& file, const Graph& graph);

std::string to_safetensors(const std::vector<const Tensor*>& tensors);

}  // namespace tenon::tools
