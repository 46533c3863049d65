#include "tenon/options.hpp"

#include <array>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "interface/text.hpp"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 2> switch_names{"0", "1"};
constexpr std::array<std::string_view, 3> policy_names{"debug", "fusion", "max"};
constexpr std::array<std::string_view, 5> fpmath_names{"strict", "tf32", "bf16", "f16", "any"};
constexpr std::array<std::string_view, 5> isa_names{"baseline", "avx2", "avx512", "avx512_vnni",
                                                    "avx512_bf16"};

template <class Enum>
Enum choose(std::string_view key, const auto& names, std::string_view value) {
  if (const auto choice = enumerator_named<Enum>(names, value)) return *choice;
  fail(Status::invalid_argument, "expected ", key, " to be one of ", join(names), ", found \"",
       value, "\"");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator))
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  return parts;
}

void set_one(Options& options, std::string_view key, std::string_view value) {
  if (key == "policy") {
    options.policy = choose<Policy>(key, policy_names, value);
  } else if (key == "fpmath") {
    options.fpmath = choose<FpMath>(key, fpmath_names, value);
  } else if (key == "max_isa") {
    options.max_isa = choose<Isa>(key, isa_names, value);
  } else if (key == "disable") {
    for (const std::string_view name : split(value, '+')) options.disable.emplace(name);
  } else if (key == "int8_activations") {
    options.int8_activations = choose<bool>(key, switch_names, value);
  } else if (key == "dump") {
    options.dump = value;
  } else if (key == "dump_data") {
    options.dump_data = choose<bool>(key, switch_names, value);
  } else if (key == "verbose") {
    options.verbose = choose<bool>(key, switch_names, value);
  } else {
    fail(Status::invalid_argument, "there is no option \"", key, "\"");
  }
}

}  // namespace

std::string_view name_of(Policy policy) { return policy_names.at(std::to_underlying(policy)); }
std::string_view name_of(FpMath fpmath) { return fpmath_names.at(std::to_underlying(fpmath)); }
std::string_view name_of(Isa isa) { return isa_names.at(std::to_underlying(isa)); }

std::optional<FpMath> fpmath_named(std::string_view name) {
  return enumerator_named<FpMath>(fpmath_names, name);
}

Options& Options::set(std::string_view settings) {
  Options changed = *this;
  for (const std::string_view setting : split(settings, ',')) {
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos)
      fail(Status::invalid_argument, "expected key=value, found \"", setting, "\"");
    set_one(changed, setting.substr(0, equals), setting.substr(equals + 1));
  }
  return *this = std::move(changed);
}

Options Options::with_environment() const {
  Options options = *this;
  if (const char* settings = std::getenv("TENON_OPTIONS"))
    with_context([] { return "TENON_OPTIONS"; }, [&] { options.set(settings); });
  return options;
}

}  // namespace tenon
