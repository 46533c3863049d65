#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "tenon/error.hpp"

namespace tenon {

enum class Policy : std::uint8_t {
  debug,   ///< One op in each partition.
  fusion,  ///< One match of a fusion pattern in each partition.
  max,     ///< Those, merged into the largest regions that leave the partitions acyclic.
};

enum class FpMath : std::uint8_t { strict, tf32, bf16, f16, any };

/// The instruction sets that Tenon's own kernels are built for, each including those before it.
enum class Isa : std::uint8_t { baseline, avx2, avx512, avx512_vnni, avx512_bf16 };

TENON_API std::string_view name_of(Policy policy);
TENON_API std::string_view name_of(FpMath fpmath);
TENON_API std::string_view name_of(Isa isa);
TENON_API std::optional<FpMath> fpmath_named(std::string_view name);

/// docs/options.md describes each field. `TENON_OPTIONS=key=value,...` overrides them all.
struct TENON_API Options {
  std::optional<Policy> policy = {};  ///< Overrides the policy that `partition` is given.
  std::optional<FpMath> fpmath = {};  ///< Overrides the graph's.
  /// Lets matmuls with 4-bit or 8-bit weights round their rows to 8 bits, group by group.
  bool int8_activations = false;
  Isa max_isa = Isa::avx512_bf16;
  /// Patterns, passes, rules and kernels to do without, by name.
  std::set<std::string, std::less<>> disable = {};
  std::string dump = {};   ///< The folder to write dumps to. Empty for none.
  bool dump_data = false;  ///< Whether dumps include the inputs of the first execution.
  bool verbose = false;    ///< Whether each compile and each run of a kernel prints a line.

  bool enabled(std::string_view name) const { return !disable.contains(name); }

  /// Applies settings such as `policy=debug,disable=swish+merge_siblings`.
  Options& set(std::string_view settings);
  /// These options with `TENON_OPTIONS` applied.
  Options with_environment() const;
};

}  // namespace tenon
