#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include "interface/text.hpp"

// Reading JSON values, with errors that say what was expected and what was found.
namespace tenon::json_values {

using Json = nlohmann::json;

[[noreturn]] inline void expected(std::string_view what, const Json& found) {
  constexpr size_t longest = 60;
  // Printing what is nested would recurse as deep as the file likes.
  const bool nested = found.is_structured() && std::ranges::any_of(found, &Json::is_structured);
  fail(Status::invalid_argument, "expected ", what, ", found ",
       nested ? cat("an ", found.type_name()) : found.dump(-1, ' ', true).substr(0, longest));
}

template <std::integral T>
T read_integer(const Json& json) {
  if (json.is_number_unsigned() && std::in_range<T>(json.get<uint64_t>())) return json.get<T>();
  if (json.type() == Json::value_t::number_integer && std::in_range<T>(json.get<int64_t>()))
    return json.get<T>();
  if (json.is_number_float()) {
    // Past 2^53 a float no longer says which integer was meant, except for the two ends of the
    // range, which stand for "unknown" and "to the end".
    const double number = json.get<double>();
    if (std::is_signed_v<T> && std::abs(number) == 0x1p63)
      return number < 0 ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
    if (number == std::trunc(number) && std::abs(number) <= 0x1p53 &&
        std::in_range<T>(static_cast<int64_t>(number)))
      return static_cast<T>(number);
  }
  expected(std::is_signed_v<T> ? "a 64-bit integer" : "an id from 0 to 2^64 - 1", json);
}

inline std::string read_string(const Json& json) {
  if (!json.is_string()) expected("a string", json);
  return json.get<std::string>();
}

template <auto read_item>
auto read_list(const Json& json) {
  if (!json.is_array()) expected("a list", json);
  std::vector<decltype(read_item(json))> list;
  for (const Json& item : json) list.push_back(read_item(item));
  return list;
}

inline constexpr auto read_dims = read_list<read_integer<int64_t>>;

inline const Json& member(const Json& object, std::string_view key) {
  if (!object.is_object()) expected("an object", object);
  const auto found = object.find(key);
  if (found == object.end()) fail(Status::invalid_argument, "key \"", key, "\" is missing");
  return *found;
}

auto field(const Json& object, std::string_view key, auto read) {
  const Json& value = member(object, key);
  return with_context([&] { return key; }, [&] { return read(value); });
}

template <class T>
T field_or(const Json& object, const char* key, T (*read)(const Json&), const T& otherwise = {}) {
  return object.contains(key) && !object[key].is_null() ? field(object, key, read) : otherwise;
}

}  // namespace tenon::json_values
