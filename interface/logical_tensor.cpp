#include "tenon/logical_tensor.hpp"

#include <array>
#include <utility>

#include "interface/dims.hpp"
#include "interface/text.hpp"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 15> type_names{"undef",   "f32", "bf16", "f16", "f8_e4m3",
                                                      "f8_e5m2", "s64", "s32",  "s16", "s8",
                                                      "u8",      "s4",  "u4",   "u1",  "boolean"};
constexpr std::array<int, type_names.size()> type_bits{0,  32, 16, 16, 8, 8, 64, 32,
                                                       16, 8,  8,  4,  4, 1, 8};

}  // namespace

int bits_of(DataType type) {
  const auto index = std::to_underlying(type);
  if (index >= type_bits.size()) fail(Status::invalid_argument, index, " is no data type");
  return type_bits[index];
}

std::string_view name_of(DataType type) {
  const auto index = std::to_underlying(type);
  return index < type_names.size() ? type_names[index] : "unknown";
}

std::optional<DataType> data_type_named(std::string_view name) {
  return enumerator_named<DataType>(type_names, name);
}

bool LogicalTensor::has_full_shape() const {
  return shape && !std::ranges::contains(*shape, unknown_dim);
}

std::size_t LogicalTensor::bytes() const {
  if (!has_full_shape())
    fail(Status::invalid_argument, "tensor ", id, " has no size yet: it is ", to_string(*this));
  return bytes_of(type, strides ? span_of(*shape, *strides) : element_count(*shape));
}

std::string to_string(const LogicalTensor& tensor) {
  if (!tensor.shape) return cat(tensor.type, "[...]");
  std::vector<std::string> extents;
  for (const int64_t extent : *tensor.shape)
    extents.push_back(extent == unknown_dim ? "?" : cat(extent));
  std::string text = cat(tensor.type, extents);
  if (tensor.strides && *tensor.strides != dense_strides(*tensor.shape))
    text += cat("@", *tensor.strides);
  return text;
}

}  // namespace tenon
