#pragma once

#include <string>
#include <string_view>

namespace tenon::tools {

/// UTF-8 text with its control characters spelt as `\x1b`, so that a terminal shows them.
std::string printable(std::string_view text);
/// The same, but newlines stay.
std::string printable_lines(std::string_view text);

}  // namespace tenon::tools
