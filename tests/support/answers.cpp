#include "tests/support/answers.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

namespace tenon::test {

std::map<std::string, Answer> stored_answers(const std::string& script) {
  const auto file = nlohmann::json::parse(std::ifstream(TENON_ANSWERS "/" + script + ".json"));
  std::map<std::string, Answer> cases;
  for (const auto& [title, arrays] : file.items())
    for (const auto& [name, array] : arrays.items())
      cases[title][name] = {array.at("shape").get<Dims>(),
                            array.at("values").get<std::vector<double>>()};
  return cases;
}

}  // namespace tenon::test
