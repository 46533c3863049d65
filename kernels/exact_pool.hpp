#pragma once

#include "backend/ops.hpp"

namespace tenon::kernels {

/// Whether a pool of this type gives integers, whose ties or last digits the planar kernel would
/// miss.
inline bool pools_exactly(const ir::Pool& pool, DataType type) {
  using enum DataType;
  return type == s32 || (pool.average && (type == s16 || type == s8 || type == u8) &&
                         (pool.post.empty() || pool.post.steps[0].fn == ir::Fn::round));
}

}  // namespace tenon::kernels
