#include "tools/support/safetensors.hpp"

#include <array>
#include <cstring>

#include <nlohmann/json.hpp>

#include "interface/files.hpp"
#include "interface/text.hpp"
#include "partition/safetensors.hpp"

namespace tenon::tools {
namespace {

using Json = nlohmann::json;
using namespace safetensors;

constexpr size_t max_file_bytes = size_t{64} << 30U;
constexpr size_t max_header_bytes = size_t{16} << 20U;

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
  std::vector<LogicalTensor> descriptions;
  std::vector<void*> memory;
  for (const Tensor* tensor : tensors) {
    descriptions.push_back(tensor->description);
    memory.push_back(tensor->memory.data());
  }
  return safetensors::encode(descriptions, memory);
}

}  // namespace tenon::tools
