#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tenon/op.hpp"
#include "tenon/options.hpp"

namespace tenon {

/// The ops of one partition, as ascending indices.
struct Group {
  std::string_view pattern;
  std::vector<size_t> ops;
};

/// Whether Tenon runs ops of this kind.
bool is_supported(OpKind kind);

/// Splits ops, which are in running order, into groups that are in running order too.
std::vector<Group> carve(std::span<const Op> ops, Policy policy, const Options& options);

}  // namespace tenon
