#include <algorithm>

#include "backend/buffer.hpp"
#include "backend/executor.hpp"
#include "interface/files.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "partition/out_of_memory.hpp"
#include "partition/safetensors.hpp"
#include "partition/state.hpp"

namespace tenon {
namespace {

void check_argument(const Argument& argument, const LogicalTensor& port, bool is_output) {
  if (const LogicalTensor* given = argument.tensor.description) {
    const bool fits =
        given->type == port.type && admits(*given, *port.shape) &&
        (!given->strides || (given->strides->size() == port.shape->size() &&
                             same_strides(*port.shape, *given->strides, *port.strides)));
    if (!fits)
      fail(Status::invalid_argument, "tensor ", port.id, " was compiled as ", to_string(port),
           ", but is passed as ", to_string(*given));
  }
  if (argument.bytes != Argument::unknown_size && argument.bytes < port.bytes())
    fail(Status::invalid_argument, "tensor ", port.id, " is ", to_string(port), " and needs ",
         port.bytes(), " bytes, but has ", argument.bytes);
  if (is_output && !argument.writable)
    fail(Status::invalid_argument, "tensor ", port.id, " is an output, but its memory is const");
}

void check_memory(const Executable& code, std::span<void* const> memory) {
  const size_t inputs = code.inputs.size();
  for (size_t i = 0; i < memory.size(); ++i) {
    const LogicalTensor& port = i < inputs ? code.inputs[i] : code.outputs[i - inputs];
    if (memory[i] == nullptr && port.bytes() > 0)
      fail(Status::invalid_argument, i < inputs ? "input " : "output ", port.id, " has no memory");
  }
  // Sorted by address, so that many inputs and many outputs do not take quadratic time.
  thread_local std::vector<std::pair<const void*, size_t>> outputs;
  outputs.clear();
  for (size_t output = 0; output < code.outputs.size(); ++output)
    if (code.outputs[output].bytes() > 0) outputs.emplace_back(memory[inputs + output], output);
  std::ranges::sort(outputs);
  for (size_t i = 1; i < outputs.size(); ++i)
    if (outputs[i - 1].first == outputs[i].first)
      fail(Status::invalid_argument, "outputs ", code.outputs[outputs[i - 1].second].id, " and ",
           code.outputs[outputs[i].second].id, " have the same memory");
  for (size_t input = 0; input < inputs; ++input) {
    const void* address = memory[input];
    for (const auto& [same, output] :
         std::ranges::equal_range(outputs, address, {}, &std::pair<const void*, size_t>::first))
      if (code.inputs[input].bytes() > 0 &&
          !std::ranges::binary_search(code.in_place, std::pair(input, output)))
        fail(Status::invalid_argument, "output ", code.outputs[output].id,
             " has the memory of input ", code.inputs[input].id, ", but they are no in-place pair");
  }
}

}  // namespace

const std::vector<LogicalTensor>& CompiledPartition::inputs() const {
  return state_->executable->inputs;
}
const std::vector<LogicalTensor>& CompiledPartition::outputs() const {
  return state_->executable->outputs;
}
const std::vector<InPlacePair>& CompiledPartition::in_place_pairs() const {
  return state_->in_place_pairs;
}
const std::vector<KernelInfo>& CompiledPartition::kernels() const { return state_->kernels; }

const LogicalTensor& CompiledPartition::tensor(Id id) const {
  const auto port = state_->ports.find(id);
  if (port == state_->ports.end())
    fail(Status::invalid_argument, "tensor ", id, " is no port of this partition");
  return port->second < inputs().size() ? inputs()[port->second]
                                        : outputs()[port->second - inputs().size()];
}

std::size_t CompiledPartition::scratch_bytes() const {
  const size_t arena = state_->executable->arena_bytes;
  return arena == 0 ? 0 : arena + alignment - 1;
}

CompiledPartition CompiledPartition::with_constant_names(const std::map<Id, Id>& names) const try {
  auto code = std::make_shared<Executable>(*state_->executable);
  for (const auto& [id, name] : names) {
    const auto port = state_->ports.find(id);
    if (port == state_->ports.end() || port->second >= inputs().size())
      fail(Status::invalid_argument, "tensor ", id, " is no input of this partition");
    code->constant_names[port->second] = name;
  }
  return CompiledPartition(std::make_shared<State>(std::move(code), state_->ports, in_place_pairs(),
                                                   kernels(), state_->inputs_file));
} catch (...) {
  rethrow_while("naming constants");
}

const Constants& CompiledPartition::none() {
  static const Constants empty;
  return empty;
}

void CompiledPartition::execute(std::span<const Argument> arguments, const Constants& constants,
                                std::span<std::byte> scratch) const try {
  const Executable& code = *state_->executable;
  void* arena = scratch.data();
  if (size_t room = scratch.size(); arena != nullptr) {
    if (room < scratch_bytes())
      fail(Status::invalid_argument, "expected ", scratch_bytes(), " bytes of scratch, found ",
           room);
    std::align(alignment, code.arena_bytes, arena, room);
  }
  if (!constants.store_) fail(Status::invalid_argument, "the constants have been moved from");

  Execution execution(state_->executable);
  for (const Argument& argument : arguments) {
    const auto port = state_->ports.find(argument.tensor.id);
    if (port == state_->ports.end()) continue;
    const bool is_output = port->second >= code.inputs.size();
    check_argument(
        argument,
        is_output ? code.outputs[port->second - code.inputs.size()] : code.inputs[port->second],
        is_output);
    execution.ports()[port->second] = const_cast<void*>(argument.data);
  }
  execution.take_constants(*constants.store_);
  check_memory(code, execution.ports());
  if (!state_->inputs_file.empty() && !state_->inputs_saved.test_and_set())
    write_file(state_->inputs_file, safetensors::encode(code.inputs, execution.ports()));
  execution.run(static_cast<std::byte*>(arena));
} catch (...) {
  rethrow_while("executing");
}

}  // namespace tenon
