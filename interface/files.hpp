#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace tenon {

/// Reads a file or a pipe to its end. Refuses one of more than `max_bytes`.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);
/// Writes a file whole or not at all.
void write_file(const std::filesystem::path& file, std::string_view content);

}  // namespace tenon
