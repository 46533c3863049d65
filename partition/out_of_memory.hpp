#pragma once

#include <string_view>

namespace tenon {

/// Rethrows the exception being handled. A failed allocation becomes Status::out_of_memory, even if
/// there is no memory for a message.
[[noreturn]] void rethrow_while(std::string_view activity);

}  // namespace tenon
