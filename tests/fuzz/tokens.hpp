#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace tenon::fuzz {

/// Numbers at the edges of Tenon's limits, and of the types that hold them.
inline constexpr auto extreme_numbers = std::to_array<std::string_view>({"0",
                                                                         "1",
                                                                         "2",
                                                                         "-1",
                                                                         "-2",
                                                                         "13",
                                                                         "1073741824",
                                                                         "-1073741824",
                                                                         "2147483647",
                                                                         "-2147483648",
                                                                         "4294967296",
                                                                         "36028797018963968",
                                                                         "72057594037927936",
                                                                         "4611686018427387904",
                                                                         "9223372036854775807",
                                                                         "-9223372036854775807",
                                                                         "-9223372036854775808",
                                                                         "18446744073709551615",
                                                                         "0.5",
                                                                         "1e-45",
                                                                         "3e38",
                                                                         "1e300",
                                                                         "inf",
                                                                         "-inf",
                                                                         "nan"});

/// The integers and decimals in a text, without the digits in names such as `f32`.
std::vector<std::string_view> numbers_in(std::string_view text);
/// The names in a text, but for those of IR values.
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace tenon::fuzz
