#pragma once

#include <cstddef>

namespace tenon {

/// Throws if a graph of so many ops is past the limit.
void check_op_count(std::size_t ops);

}  // namespace tenon
