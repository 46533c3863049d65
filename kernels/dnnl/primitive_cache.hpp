#pragma once

#include <atomic>
#include <cstddef>

/// oneDNN keeps every primitive in one cache for the whole process, and tells neither how many it
/// holds nor their size. So Tenon counts those that it has made.
namespace tenon::kernels::onednn::primitive_cache {

/// An allowance for a primitive's generated code and descriptors.
inline constexpr size_t bytes_of_each = size_t{128} << 10U;

/// The default is oneDNN's own capacity.
inline std::atomic<size_t> limit = 1024 * bytes_of_each;

/// Counts a new primitive, and keeps the limit.
void note_added();
size_t bytes();
/// If Tenon's part may be larger, drops the oldest primitives, whoever made them. The capacity
/// stays as it was.
void trim_to(size_t bytes);
/// Drops all. A primitive whose making threw stays in the cache, and would fail ever after.
void flush();

}  // namespace tenon::kernels::onednn::primitive_cache
