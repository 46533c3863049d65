#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "tenon/options.hpp"
#include "tests/support/arrays.hpp"

namespace tenon::test {

struct KernelCheck {
  /// Values by input port, repeated to fill the tensor. Other inputs get seeded values.
  std::map<size_t, Numbers> inputs = {};
  /// A bound for `each_is_close`. Without it, the L2 error is held to what the types allow.
  std::optional<double> each_within = {};
  /// Below it, the candidate may refuse.
  Isa least_isa = Isa::baseline;
};

/// Compares a candidate of the kernel table with the reference, on the one op of `text`:
///
///     expect_kernel_matches("simd_program", R"(
///         %x: f32[3,17]@[20,1]
///         %y: bf16[3,17] = eltwise(%x) {steps=[relu]})");
///
/// It is built for each instruction set that this CPU has and for 1 and 3 threads, gets its
/// packings, and runs on guarded memory, also in the place of each input that it may overwrite.
void expect_kernel_matches(std::string_view candidate, std::string_view text,
                           const KernelCheck& check = {});

/// Why the candidate refuses the op on the best instruction set. Empty if it accepts.
std::string refusal_of(std::string_view candidate, std::string_view text);

}  // namespace tenon::test
