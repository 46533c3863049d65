#pragma once

#include <map>
#include <string>

#include "kernels/reference/array.hpp"

namespace tenon::test {

/// The inputs and results of one case, by name.
using Answer = std::map<std::string, reference::Array>;

/// The cases that `tests/answers/<script>.py` got from another library, by name.
std::map<std::string, Answer> stored_answers(const std::string& script);

}  // namespace tenon::test
