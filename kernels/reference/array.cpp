#include "kernels/reference/array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace tenon::reference {
namespace {

using enum DataType;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// A binary floating-point format narrower than f32.
struct SmallFloat {
  unsigned exponent_bits;
  unsigned fraction_bits;
  bool has_infinity = true;  // Without it, only the highest code is NaN, and overflow gives that.

  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  unsigned sign() const { return 1U << (exponent_bits + fraction_bits); }
  unsigned overflow() const { return has_infinity ? sign() - (1U << fraction_bits) : sign() - 1; }

  double decode(unsigned code) const {
    const unsigned magnitude = code & (sign() - 1);
    const unsigned exponent = std::max(magnitude >> fraction_bits, 1U) - 1;
    double value = std::ldexp(magnitude - (exponent << fraction_bits),
                              static_cast<int>(exponent - fraction_bits) + least_exponent());
    if (magnitude >= overflow())
      value = has_infinity && magnitude == overflow() ? infinity : not_a_number;
    return (code & sign()) != 0 ? -value : value;
  }

  unsigned encode(double value) const {
    if (std::isnan(value)) return sign() - 1;
    const double size = std::min(std::abs(value), 0x1p200);
    const int exponent =
        size == 0 ? least_exponent() : std::max(std::ilogb(size), least_exponent());
    const auto units = static_cast<unsigned>(
        std::nearbyint(std::ldexp(size, static_cast<int>(fraction_bits) - exponent)));
    const unsigned code =
        (static_cast<unsigned>(exponent - least_exponent()) << fraction_bits) + units;
    return std::min(code, overflow()) | (std::signbit(value) ? sign() : 0);
  }
};

std::optional<SmallFloat> small_float(DataType type) {
  switch (type) {
    case bf16: return SmallFloat{8, 7};
    case f16: return SmallFloat{5, 10};
    case f8_e5m2: return SmallFloat{5, 2};
    case f8_e4m3: return SmallFloat{4, 3, false};
    default: return std::nullopt;
  }
}

bool is_signed(DataType type) {
  return type == s64 || type == s32 || type == s16 || type == s8 || type == s4;
}

// The element's bits, in the low end.
uint64_t encode(DataType type, double value) {
  if (type == f32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (const auto format = small_float(type)) return format->encode(value);
  if (type == boolean) return value != 0 ? 1 : 0;
  const double limit = std::ldexp(1, bits_of(type) - (is_signed(type) ? 1 : 0));
  const double whole =
      std::isnan(value) ? 0 : std::max(std::nearbyint(value), is_signed(type) ? -limit : 0);
  return whole >= limit ? static_cast<uint64_t>(limit) - 1 : static_cast<int64_t>(whole);
}

double decode(DataType type, uint64_t code) {
  if (type == f32) return std::bit_cast<float>(static_cast<uint32_t>(code));
  if (const auto format = small_float(type)) return format->decode(code);
  if (type == boolean) return code != 0 ? 1 : 0;
  const int unused = is_signed(type) ? 64 - bits_of(type) : 0;
  return static_cast<double>(static_cast<int64_t>(code << unused) >> unused);
}

}  // namespace

int64_t Array::integer(int64_t index) const {
  const bool unchanged = loaded_integers.size() == data.size() &&
                         static_cast<double>(loaded_integers[index]) == data[index];
  return unchanged ? loaded_integers[index] : static_cast<int64_t>(encode(s64, data[index]));
}

double round_to(DataType type, double value) { return decode(type, encode(type, value)); }

Array round_to(DataType type, Array array) {
  for (double& value : array.data) value = round_to(type, value);
  return array;
}

Array load(const void* memory, DataType type, const Dims& shape, const Dims& strides) {
  const auto* bytes = static_cast<const uint8_t*>(memory);
  const int bits = bits_of(type);
  Array array(shape);
  for_each_offset(shape, strides, [&](int64_t index, int64_t offset) {
    uint64_t code = 0;
    if (bits < 8)
      code = (bytes[offset * bits / 8] >> (offset * bits % 8)) & ((1U << bits) - 1);
    else
      std::memcpy(&code, bytes + (offset * bits / 8), bits / 8);
    array.data[index] = decode(type, code);
    if (type == s64) array.loaded_integers.push_back(static_cast<int64_t>(code));
  });
  return array;
}

void store(const Array& array, void* memory, DataType type, const Dims& strides) {
  auto* bytes = static_cast<uint8_t*>(memory);
  const int bits = bits_of(type);
  for_each_offset(array.shape, strides, [&](int64_t index, int64_t offset) {
    const uint64_t code = type == s64 ? array.integer(index) : encode(type, array.data[index]);
    uint8_t* first = bytes + (offset * bits / 8);
    if (bits < 8) {
      const int64_t shift = offset * bits % 8;
      const unsigned mask = ((1U << bits) - 1) << shift;
      *first = (*first & ~mask) | ((code << shift) & mask);
    } else {
      std::memcpy(first, &code, bits / 8);
    }
  });
}

double relative_error(const Array& expected, const Array& actual) {
  if (expected.shape != actual.shape) return infinity;
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double want = expected.data[i];
    const double got = actual.data[i];
    if (std::isfinite(want) && std::isfinite(got)) {
      error += (want - got) * (want - got);
      norm += want * want;
    } else if (want != got && !(std::isnan(want) && std::isnan(got))) {
      return infinity;
    }
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

}  // namespace tenon::reference
