#include "integrations/dnnl/boundary.hpp"

#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace tenon::drop_in {
namespace {

dnnl_status_t status_of(Status status) {
  switch (status) {
    case Status::invalid_argument:
    case Status::unsupported: return dnnl_invalid_arguments;
    case Status::invalid_op: return dnnl_invalid_graph_op;
    case Status::invalid_graph: return dnnl_invalid_graph;
    case Status::invalid_shape: return dnnl_invalid_shape;
    case Status::out_of_memory: return dnnl_out_of_memory;
    default: return dnnl_runtime_error;
  }
}

void explain(const std::exception& error) {
  const std::vector<std::string> verbose = setting("VERBOSE");
  if (!verbose.empty() && verbose[0] != "0" && verbose[0] != "none")
    std::fprintf(stderr, "tenon: %s\n", error.what());
}

}  // namespace

dnnl_status_t status_of_exception() noexcept {
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      explain(error);
      throw;
    }
  } catch (const Error& error) {
    return status_of(error.status());
  } catch (const std::bad_alloc&) {
    return dnnl_out_of_memory;
  } catch (...) {
    return dnnl_runtime_error;
  }
}

std::vector<std::string> setting(std::string_view name, char separator) {
  const char* value = std::getenv(std::string("ONEDNN_").append(name).c_str());
  if (value == nullptr) value = std::getenv(std::string("DNNL_").append(name).c_str());
  std::string text = value == nullptr ? "" : value;
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter & 0xff));
  std::istringstream stream(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace tenon::drop_in
