#include "tools/support/safetensors.hpp"

#include <array>
#include <cstring>

#include <nlohmann/json.hpp>

#include "interface/files.hpp"
#include "interface/text.hpp"

namespace tenon::tools {
namespace {

using Json = nlohmann::json;

constexpr size_t max_file_bytes = size_t{64} << 30U;
constexpr size_t max_header_bytes = size_t{16} << 20U;

DataType stored_type(DataType type) {
  if (bits_of(type) != 4) return type;
  return type == DataType::s4 ? DataType::s8 : DataType::u8;
}

std::string_view format_name(DataType type) {
  constexpr std::array names{"",    "F32", "BF16", "F16", "F8_E4M3", "F8_E5M2", "I64",
                             "I32", "I8",  "U8",   "I8",  "U8",      "BOOL"};
  return names.at(static_cast<size_t>(type));
}

LogicalTensor as_stored(const LogicalTensor& tensor) {
  return {tensor.id, stored_type(tensor.type), tensor.shape, dense_strides(*tensor.shape)};
}

// Bit for bit where the types are the same, as not every s64 survives a double.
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

Tensor read_tensor(const Json& entry, std::string_view data, const LogicalTensor& input) {
  const LogicalTensor stored = as_stored(input);
  const auto type = entry.at("dtype").get<std::string>();
  const auto shape = entry.at("shape").get<Dims>();
  if (type != format_name(input.type) || shape != *input.shape)
    fail(Status::invalid_argument, "expected ", format_name(input.type), *input.shape, ", found ",
         type, shape);
  const auto [begin, end] = entry.at("data_offsets").get<std::array<size_t, 2>>();
  if (end > data.size() || begin > end || end - begin != stored.bytes())
    fail(Status::invalid_argument, "expected ", stored.bytes(), " of the file's ", data.size(),
         " bytes of data, found offsets ", begin, " to ", end);
  Tensor tensor(input);
  copy_elements(data.data() + begin, stored, tensor.memory.data(), tensor.description);
  return tensor;
}

}  // namespace

Tensors parse_safetensors(std::string_view content, const Graph& graph) {
  uint64_t header_bytes = 0;
  if (content.size() >= sizeof(header_bytes))
    std::memcpy(&header_bytes, content.data(), sizeof(header_bytes));
  if (header_bytes == 0 ||
      header_bytes > std::min(max_header_bytes, content.size() - sizeof(header_bytes)))
    fail(Status::invalid_argument,
         "not a safetensors file, or cut short: it does not start with the size of a header");
  content.remove_prefix(sizeof(header_bytes));
  const Json header = Json::parse(content.substr(0, header_bytes), nullptr, false);
  if (!header.is_object())
    fail(Status::invalid_argument, "not a safetensors file: its header is no JSON object");

  std::map<std::string, LogicalTensor> inputs;
  for (const LogicalTensor& input : graph.inputs()) inputs[cat(input.id)] = input;
  Tensors tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    if (!inputs.contains(name))
      fail(Status::invalid_argument, "tensor \"", name,
           "\" is not named by the id of an input of the graph");
    try {
      tensors.emplace(inputs[name].id,
                      read_tensor(entry, content.substr(header_bytes), inputs[name]));
    } catch (const std::exception& error) {
      fail(Status::invalid_argument, "tensor ", name, ": ", error.what());
    }
  }
  return tensors;
}

Tensors load_safetensors(const std::filesystem::path& file, const Graph& graph) {
  const std::string content = read_file(file, max_file_bytes);
  return with_context([&] { return file.string(); },
                      [&] { return parse_safetensors(content, graph); });
}

std::string to_safetensors(const std::vector<const Tensor*>& tensors) {
  Json header = Json::object();
  std::string data;
  for (const Tensor* tensor : tensors) {
    const LogicalTensor stored = as_stored(tensor->description);
    const size_t begin = data.size();
    data.resize(begin + stored.bytes());
    copy_elements(tensor->memory.data(), tensor->description, data.data() + begin, stored);
    header[cat(stored.id)] = {{"dtype", format_name(stored.type)},
                              {"shape", *stored.shape},
                              {"data_offsets", {begin, data.size()}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), 8), ' ');
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  return std::string(size.begin(), size.end()) + text + data;
}

}  // namespace tenon::tools
