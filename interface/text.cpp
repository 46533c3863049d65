#include "interface/text.hpp"

#include <array>
#include <charconv>

namespace tenon {
namespace {

void append_shortest(std::string& out, auto number) {
  std::array<char, 32> buffer{};
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
}

}  // namespace

void append(std::string& out, std::string_view text) { out += text; }
void append(std::string& out, float number) { append_shortest(out, number); }
void append(std::string& out, double number) { append_shortest(out, number); }

}  // namespace tenon
