#include "tests/support/errors.hpp"

namespace tenon::test {

testing::AssertionResult fails_with(Status status, std::string_view text,
                                    const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const bool says_it = std::string_view(error.what()).contains(text);
    return testing::AssertionResult(error.status() == status && says_it)
           << "status " << static_cast<int>(error.status()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}

}  // namespace tenon::test
