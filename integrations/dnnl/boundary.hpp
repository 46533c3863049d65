#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <oneapi/dnnl/dnnl_graph.h>

#include "tenon/error.hpp"

/// What each C function does at its edge: arguments in, and a status out.
namespace tenon::drop_in {

/// The status for the exception being handled. With ONEDNN_VERBOSE set, prints its message.
dnnl_status_t status_of_exception() noexcept;

/// Runs `body`, and lets no exception out.
dnnl_status_t guarded(const auto& body) noexcept {
  try {
    body();
    return dnnl_success;
  } catch (...) {
    return status_of_exception();
  }
}

inline void require(bool holds, const char* problem, Status status = Status::invalid_argument) {
  if (!holds) throw Error(status, problem);
}

/// What an argument points to.
template <class T>
T& need(T* pointer, Status status = Status::invalid_argument) {
  require(pointer != nullptr, "an argument is null", status);
  return *pointer;
}

/// Deletes a handle, which may be null.
dnnl_status_t destroy(const auto* handle) noexcept {
  delete handle;
  return dnnl_success;
}

/// The variable ONEDNN_<name>, or else DNNL_<name>, in lower case and cut at each `separator`.
std::vector<std::string> setting(std::string_view name, char separator = ',');

}  // namespace tenon::drop_in
