#pragma once

#include <stdexcept>
#include <string>

#define TENON_API __attribute__((visibility("default")))

namespace tenon {

enum class Status {
  invalid_argument,  ///< A call was given something that it cannot use.
  invalid_op,        ///< An op breaks its schema: ports, types or attributes.
  invalid_graph,     ///< Ops contradict each other, or form a cycle.
  invalid_shape,     ///< Shapes do not fit the op that uses them.
  invalid_index,     ///< A tensor holds an index that is out of range.
  unsupported,       ///< The partition is the framework's to run.
  out_of_memory,
  io_error,
  internal,  ///< A fault in Tenon.
};

/// The one exception type. Its message names the op, what was expected and what was found.
class TENON_API Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace tenon
