#pragma once

#include <chrono>
#include <span>

#include "partition/state.hpp"

// The lines that `Options::verbose` prints on stderr.
namespace tenon {

using Clock = std::chrono::steady_clock;

void log_compile(const Partition::State& partition, const Executable& code,
                 Clock::time_point start);
/// Wraps each kernel in one that times it, so that other code pays nothing for the option.
void log_kernel_runs(const Partition::State& partition, std::span<const KernelInfo> kernels,
                     Executable& code);

}  // namespace tenon
