#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kernels/problem.hpp"

namespace tenon::kernels {

struct Candidate {
  std::string_view name;
  std::string_view op;  ///< The internal op that it runs, or empty for any.
  Offer (*create)(const Problem&);
};

/// Every kernel, in order of preference.
std::span<const Candidate> candidates();

struct Choice {
  std::string_view name;
  std::shared_ptr<const Kernel> kernel;
  /// The candidates ahead of it, each with its reason.
  std::vector<std::pair<std::string_view, std::string>> refusals;
};

/// The first enabled candidate that accepts. The reference accepts all, and cannot be disabled.
Choice choose_kernel(const Problem& problem, const Options& options);

/// A kernel that copies one tensor to another of the same shape, converting its type.
std::shared_ptr<const Kernel> copy_kernel(const Layout& from, const Layout& to,
                                          const Target& target);
/// A request to get an input in another strided layout.
Packing copy_packing(const Problem& problem, size_t input, const Layout& to);

}  // namespace tenon::kernels
