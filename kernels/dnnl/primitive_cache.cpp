#include "kernels/dnnl/primitive_cache.hpp"

#include <algorithm>
#include <mutex>

#include <oneapi/dnnl/dnnl.h>

namespace tenon::kernels::onednn::primitive_cache {
namespace {

std::mutex mutex;
size_t added = 0;

size_t capacity() {
  int count = 0;
  dnnl_get_primitive_cache_capacity(&count);
  return count;
}

size_t held() { return added = std::min(added, capacity()); }

void keep_newest(size_t count) {
  const size_t saved = capacity();
  dnnl_set_primitive_cache_capacity(static_cast<int>(count));
  dnnl_set_primitive_cache_capacity(static_cast<int>(saved));
  added = count;
}

}  // namespace

void note_added() {
  {
    const std::scoped_lock lock(mutex);
    ++added;
  }
  trim_to(limit);
}

size_t bytes() {
  const std::scoped_lock lock(mutex);
  return held() * bytes_of_each;
}

void trim_to(size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (const size_t count = bytes / bytes_of_each; held() > count) keep_newest(count);
}

void flush() {
  const std::scoped_lock lock(mutex);
  keep_newest(0);
}

}  // namespace tenon::kernels::onednn::primitive_cache
