// usage: fuzz_seeds TARGET FOLDER
// Writes a target's seeds into FOLDER/corpus, and their words into FOLDER/dictionary.

#include <iostream>
#include <set>

#include "interface/files.hpp"
#include "interface/text.hpp"
#include "tests/fuzz/seeds.hpp"
#include "tests/fuzz/tokens.hpp"

int main(int argc, char** argv) try {
  using namespace tenon;
  if (argc != 3) fail(Status::invalid_argument, "usage: fuzz_seeds TARGET FOLDER");
  const fuzz::Seeds seeds = seeds_of(fuzz::target_named(argv[1]));
  const std::filesystem::path folder = argv[2];
  create_directories(folder / "corpus");
  std::set<std::string> entries;
  for (const auto& [name, content] : seeds) {
    write_file(folder / "corpus" / name, content);
    for (const std::string_view word : fuzz::words_in(content))
      entries.insert(cat("\"", word, "\"\n"));
  }
  write_file(folder / "dictionary", join(entries, ""));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
