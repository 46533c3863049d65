#include <cstdlib>
#include <regex>
#include <set>

#include <gtest/gtest.h>

#include "interface/files.hpp"
#include "tests/support/scratch_folder.hpp"

namespace tenon::test {
namespace {

std::set<std::string> names_in(const std::filesystem::path& file, const char* expression) {
  const std::string text = read_file(file, 1U << 20U);
  const std::regex pattern(expression);
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, 1), {}};
}

TEST(Exports, AreTheFunctionsOfTheHeaderAndNoOthers) {
  const ScratchFolder folder;
  // NOLINTNEXTLINE(*-command-processor)
  ASSERT_EQ(std::system("'" TENON_NM "' -D --defined-only '" TENON_DROP_IN "' > symbols"), 0);
  const std::set<std::string> declared = names_in(TENON_DNNL_GRAPH_HEADER, R"(DNNL_API\s+(\w+)\()");
  EXPECT_EQ(declared.size(), 62);
  EXPECT_EQ(names_in("symbols", R"((\S+)\n)"), declared);
}

}  // namespace
}  // namespace tenon::test
