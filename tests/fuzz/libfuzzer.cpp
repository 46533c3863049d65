// What libFuzzer calls. TENON_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/tokens.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tenon::fuzz {
namespace {

const Target& chosen_target() {
  static const char* const name = std::getenv("TENON_FUZZ_TARGET");
  return target_named(name != nullptr ? name : "");
}

size_t pick(std::minstd_rand& random, size_t count) { return random() % count; }

// Changing single bytes seldom gets past the syntax, let alone to a size that overflows.
std::string with_a_number_changed(std::string text, std::minstd_rand& random) {
  const std::vector<std::string_view> numbers = numbers_in(text);
  if (numbers.empty()) return text;
  const std::string old(numbers[pick(random, numbers.size())]);
  std::string fresh(extreme_numbers.at(pick(random, extreme_numbers.size())));
  if (pick(random, 8) == 0) fresh = pick(random, 2) == 0 ? "" : old + "," + fresh;

  // Extents have to agree between tensors, so equal numbers often change together.
  std::string result;
  const char* copied = text.data();
  const size_t one_in = 1 + pick(random, 3);
  for (const std::string_view number : numbers) {
    if (number != old || pick(random, one_in) != 0) continue;
    result.append(copied, number.begin()).append(fresh);
    copied = number.end();
  }
  return result.append(text, copied - text.data());
}

}  // namespace
}  // namespace tenon::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tenon::fuzz::chosen_target().accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace tenon::fuzz;
  std::minstd_rand random(seed);
  if (pick(random, 2) == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string text = with_a_number_changed({data, data + size}, random);
  if (text.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);

  // A safetensors file starts with the size of its header, which has to follow the change.
  if (uint64_t header = 0;
      chosen_target().name == "safetensors" && std::min(size, text.size()) >= sizeof(header)) {
    std::memcpy(&header, data, sizeof(header));
    header += text.size() - size;
    std::memcpy(text.data(), &header, sizeof(header));
  }
  return text.copy(reinterpret_cast<char*>(data), max_size);
}
