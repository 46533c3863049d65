#include "tests/fuzz/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace tenon::fuzz {
namespace {

bool is_in_token(unsigned char c) {
  return std::isalnum(c) != 0 || std::string_view("_-.%").contains(c);
}

std::vector<std::string_view> tokens_in(std::string_view text, bool (*starts)(unsigned char)) {
  std::vector<std::string_view> tokens;
  for (const auto* begin = text.begin(); begin != text.end();) {
    const auto* const end = std::find_if_not(begin, text.end(), is_in_token);
    if (end != begin && starts(*begin)) tokens.emplace_back(begin, end);
    begin = std::find_if(end, text.end(), is_in_token);
  }
  return tokens;
}

}  // namespace

std::vector<std::string_view> numbers_in(std::string_view text) {
  return tokens_in(text, [](unsigned char c) { return std::isdigit(c) != 0 || c == '-'; });
}

std::vector<std::string_view> words_in(std::string_view text) {
  return tokens_in(text, [](unsigned char c) { return std::isalpha(c) != 0; });
}

}  // namespace tenon::fuzz
