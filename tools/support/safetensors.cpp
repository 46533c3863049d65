#include "tools/support/safetensors.hpp"

#include <cstring>

#include "interface/files.hpp"
#include "interface/json_values.hpp"
#include "interface/text.hpp"
#include "partition/safetensors.hpp"

namespace tenon::tools {
namespace {

using namespace json_values;
using namespace safetensors;

constexpr size_t max_file_bytes = size_t{64} << 30U;
constexpr size_t max_header_bytes = size_t{16} << 20U;

// A byte holds more than a narrow type does, and a file more elements than overlapping strides do.
void check_nothing_lost(const Tensor& tensor, std::string_view bytes) {
  const LogicalTensor& held = tensor.description;
  const LogicalTensor stored = as_stored(held);
  if (held.type == stored.type && !may_overlap(*held.shape, *held.strides)) return;
  std::string kept(bytes.size(), 0);
  copy_elements(tensor.memory.data(), held, kept.data(), stored);
  if (kept != bytes)
    fail(Status::invalid_argument, "its values do not fit ", to_string(held), ", from element ",
         (std::ranges::mismatch(kept, bytes).in1 - kept.begin()) * 8 / bits_of(stored.type), " on");
}

Tensor read_tensor(const Json& entry, std::string_view data, const LogicalTensor& input) {
  const LogicalTensor stored = as_stored(input);
  const auto type = field(entry, "dtype", read_string);
  const auto shape = field(entry, "shape", read_dims);
  if (type != format_name(input.type) || shape != *input.shape)
    fail(Status::invalid_argument, "expected ", format_name(input.type), *input.shape, ", found ",
         type, shape);
  const Dims offsets = field(entry, "data_offsets", read_dims);
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1] ||
      offsets[1] > std::ssize(data) || std::cmp_not_equal(offsets[1] - offsets[0], stored.bytes()))
    fail(Status::invalid_argument, "expected ", stored.bytes(), " of the file's ", data.size(),
         " bytes of data, found offsets ", offsets);
  const std::string_view bytes = data.substr(offsets[0], stored.bytes());
  Tensor tensor(input);
  copy_elements(bytes.data(), stored, tensor.memory.data(), tensor.description);
  check_nothing_lost(tensor, bytes);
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
    tensors.emplace(
        inputs[name].id,
        with_context(
            [&] { return cat("tensor ", name); },
            [&] { return read_tensor(entry, content.substr(header_bytes), inputs[name]); }));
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
