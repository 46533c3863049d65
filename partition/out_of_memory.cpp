#include "partition/out_of_memory.hpp"

#include <new>
#include <stdexcept>

#include "interface/text.hpp"

namespace tenon {
namespace {

// Made while there is memory. Its copies share the message.
const Error last_resort(Status::out_of_memory, "out of memory");

[[noreturn]] void fail_while(std::string_view activity) {
  try {
    fail(Status::out_of_memory, "out of memory while ", activity);
  } catch (const std::bad_alloc&) {
    throw Error(last_resort);
  }
}

}  // namespace

void rethrow_while(std::string_view activity) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    fail_while(activity);
  } catch (const std::length_error&) {
    fail_while(activity);
  }
}

}  // namespace tenon
