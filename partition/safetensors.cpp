#include "partition/safetensors.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <nlohmann/json.hpp>

#include "interface/text.hpp"
#include "kernels/reference/array.hpp"

namespace tenon::safetensors {
namespace {

DataType stored_type(DataType type) {
  if (bits_of(type) >= 8) return type;
  return type == DataType::s4 ? DataType::s8 : DataType::u8;
}

}  // namespace

std::string_view format_name(DataType type) {
  constexpr std::array names{"",    "F32", "BF16", "F16", "F8_E4M3", "F8_E5M2", "I64", "I32",
                             "I16", "I8",  "U8",   "I8",  "U8",      "U8",      "BOOL"};
  return names.at(std::to_underlying(type));
}

LogicalTensor as_stored(const LogicalTensor& tensor) {
  return {tensor.id, stored_type(tensor.type), tensor.shape, dense_strides(*tensor.shape)};
}

void copy_elements(const void* from, const LogicalTensor& source, void* to,
                   const LogicalTensor& target) {
  if (source.type != target.type) {
    store(reference::load(from, source.type, *source.shape, *source.strides), to, target.type,
          *target.strides);
    return;
  }
  const int64_t size = bits_of(source.type) / 8;
  const bool gathers = !is_dense(*source.shape, *source.strides);
  reference::for_each_offset(
      *source.shape, *(gathers ? source : target).strides, [&](int64_t index, int64_t offset) {
        std::memcpy(static_cast<char*>(to) + ((gathers ? index : offset) * size),
                    static_cast<const char*>(from) + ((gathers ? offset : index) * size), size);
      });
}

std::string encode(std::span<const LogicalTensor> tensors, std::span<void* const> memory) {
  auto header = nlohmann::json::object();
  std::string data;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const LogicalTensor stored = as_stored(tensors[i]);
    const size_t begin = data.size();
    data.resize(begin + stored.bytes());
    copy_elements(memory[i], tensors[i], data.data() + begin, stored);
    header[cat(stored.id)] = {{"dtype", format_name(stored.type)},
                              {"shape", *stored.shape},
                              {"data_offsets", {begin, data.size()}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), 8), ' ');
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  return std::string(size.begin(), size.end()) + text + data;
}

}  // namespace tenon::safetensors
