#pragma once

#include <map>
#include <string>

#include "tests/fuzz/targets.hpp"

namespace tenon::fuzz {

/// The contents of valid files, by name.
using Seeds = std::map<std::string, std::string>;

/// Small files as Tenon writes them, most with a single op or tensor.
Seeds seeds_of(const Target& target);

}  // namespace tenon::fuzz
