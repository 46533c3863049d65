#include "tools/support/printable.hpp"

#include <format>

namespace tenon::tools {
namespace {

std::string spell_controls(std::string_view text, bool keep_newlines) {
  std::string result;
  for (const unsigned char byte : text) {
    // U+0080 to U+009F are control characters too.
    const bool is_high_control = result.ends_with('\xc2') && byte >= 0x80 && byte < 0xa0;
    if (is_high_control) result.pop_back();
    if (is_high_control || (byte < ' ' && (byte != '\n' || !keep_newlines)) || byte == 0x7f)
      result += std::format("\\x{:02x}", byte);
    else
      result += static_cast<char>(byte);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return spell_controls(text, false); }
std::string printable_lines(std::string_view text) { return spell_controls(text, true); }

}  // namespace tenon::tools
