#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/error.hpp"

// Building messages, and throwing them.
namespace tenon {

void append(std::string& out, std::string_view text);
/// The shortest text that reads back as the same number.
void append(std::string& out, float number);
void append(std::string& out, double number);
void append(std::string& out, std::integral auto number) { out += std::to_string(number); }

template <class T>
  requires requires(T value) { name_of(value); }
void append(std::string& out, T value) {
  out += name_of(value);
}

template <class T>
void append(std::string& out, const std::vector<T>& list) {
  out += '[';
  for (const T& item : list) {
    if (&item != list.data()) out += ',';
    append(out, item);
  }
  out += ']';
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string out;
  bool first = true;
  for (const auto& item : items) {
    if (!first) out += separator;
    first = false;
    append(out, item);
  }
  return out;
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(Status status, const Parts&... parts) {
  throw Error(status, cat(parts...));
}

/// Runs `work`, and puts `context()` in front of the message of any Error that it throws.
template <class Context, class Work>
decltype(auto) with_context(const Context& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.status(), context(), ": ", error.what());
  }
}

/// The enumerator whose name stands at its own index in `names`.
template <class Enum, class Names>
std::optional<Enum> enumerator_named(const Names& names, std::string_view name) {
  const auto found = std::find(std::begin(names), std::end(names), name);
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Enum>(found - std::begin(names));
}

}  // namespace tenon
