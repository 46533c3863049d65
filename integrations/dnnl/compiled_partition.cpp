#include <algorithm>
#include <span>
#include <unordered_map>

#include "integrations/dnnl/boundary.hpp"
#include "integrations/dnnl/code_cache.hpp"
#include "integrations/dnnl/tensor.hpp"

namespace tenon::drop_in {
namespace {

using Tensors = std::span<const const_dnnl_graph_tensor_t>;

// A port, and where it stands in the client's list.
struct Slot {
  void* memory_in(Tensors tensors) const {
    require(position < tensors.size(), "there are fewer tensors than were given to compile");
    return need(tensors[position]).data;
  }

  Id id;
  size_t position;
};

// The descriptions that compile is given for one side of a partition, in any order.
class GivenPorts {
 public:
  GivenPorts(const Description** given, size_t count) : given_(given) {
    if (count > 0) need(given);
    for (size_t i = 0; i < count; ++i) positions_.emplace(need(given[i]).id, i);
  }

  Slot slot(Id id) const {
    if (!positions_.contains(id)) refuse(id, "is a port, but is not given");
    return {id, positions_.at(id)};
  }

  const Description& operator[](Id id) const {
    const Description& port = *given_[slot(id).position];
    if (port.data_type == dnnl_data_type_undef) refuse(id, "has no type");
    if (port.layout_type != dnnl_graph_layout_type_strided &&
        port.layout_type != dnnl_graph_layout_type_any)
      refuse(id, "needs the layout strided or any");
    return port;
  }

  [[noreturn]] static void refuse(Id id, const char* problem) {
    throw Error(Status::invalid_argument, "tensor " + std::to_string(id) + " " + problem);
  }

 private:
  const Description** given_;
  std::unordered_map<Id, size_t> positions_;
};

std::vector<LogicalTensor> ports_for(const ClientPartition& partition, const GivenPorts& inputs,
                                     const GivenPorts& outputs) {
  std::vector<LogicalTensor> ports;
  const bool keeps_constants = caches_constants();
  for (const LogicalTensor& input : partition.ours.inputs()) {
    LogicalTensor& port = ports.emplace_back(from_client(inputs[input.id]));
    if (!port.has_full_shape()) GivenPorts::refuse(port.id, "is an input with unknown dims");
    if (!keeps_constants && port.property == Property::constant) port.property = Property::variable;
  }
  for (const LogicalTensor& output : partition.ours.outputs())
    ports.push_back(from_client(outputs[output.id]));

  // Strides that a strided output leaves open are row-major, and not Tenon's to choose.
  std::optional<Graph> inferred;
  for (LogicalTensor& port : std::span(ports).last(partition.outputs.size())) {
    if (port.strides || outputs[port.id].layout_type != dnnl_graph_layout_type_strided) continue;
    if (!inferred) inferred = partition.ours.as_graph(ports);
    port.shape = inferred->tensor(port.id).shape;
    port.strides = dense_strides(*port.shape);
  }
  return ports;
}

// Code, and how the client's lists of tensors bind to its ports.
class BoundCode {
 public:
  BoundCode(const ClientPartition& partition, const GivenPorts& inputs, const GivenPorts& outputs,
            const dnnl_graph_allocator& allocator)
      : code_(code_for(partition, ports_for(partition, inputs, outputs))),
        scratch_bytes_(code_.scratch_bytes()),
        allocator_(allocator),
        weight_sets_(partition.weight_sets) {
    for (const LogicalTensor& port : code_.inputs()) {
      (port.property == Property::constant ? constants_ : variables_)
          .push_back(inputs.slot(port.id));
      properties_[port.id] = inputs[port.id].property;
    }
    for (const LogicalTensor& port : code_.outputs()) {
      outputs_.push_back(outputs.slot(port.id));
      properties_[port.id] = outputs[port.id].property;
    }
    for (const auto [input, output] : code_.in_place_pairs())
      if (from_client(inputs[input]).property == Property::variable)
        in_place_pairs_.push_back({input, output});
  }

  std::optional<Description> port(Id id) const {
    if (!properties_.contains(id)) return std::nullopt;
    return to_client(code_.tensor(id), properties_.at(id));
  }

  Description scratchpad() const {
    return to_client({SIZE_MAX, DataType::u8, Dims{static_cast<int64_t>(scratch_bytes_)}, Dims{1}},
                     dnnl_graph_tensor_property_undef);
  }

  const std::vector<dnnl_graph_inplace_pair_t>& in_place_pairs() const { return in_place_pairs_; }

  void execute(Tensors inputs, Tensors outputs, void* scratchpad) const {
    thread_local std::vector<Argument> reused;
    std::vector<Argument>& arguments = reused;
    const auto pass = [&](const std::vector<Slot>& slots, Tensors tensors) {
      for (const Slot& slot : slots) arguments.emplace_back(slot.id, slot.memory_in(tensors));
    };
    arguments.clear();
    pass(variables_, inputs);
    pass(outputs_, outputs);

    std::shared_ptr<std::byte> allocated;
    if (scratchpad == nullptr && scratch_bytes_ > 0 && allocator_.is_custom()) {
      allocated = allocator_(scratch_bytes_);
      scratchpad = allocated.get();
    }
    const std::span scratch(static_cast<std::byte*>(scratchpad), scratchpad ? scratch_bytes_ : 0);
    if (constants_.empty()) return code_.execute(arguments, no_constants_, scratch);

    std::shared_ptr<WeightSet> weights = weights_.load();
    const bool is_new = !weights || !still_serves(*weights, inputs);
    if (is_new) weights_ = weights = weights_for(inputs);
    if (weights->state != WeightSet::State::kept) pass(constants_, inputs);
    code_.execute(arguments, weights->constants, scratch);
    if (is_new) weights->respect_capacity();
  }

 private:
  bool still_serves(const WeightSet& weights, Tensors inputs) const {
    return weights.state != WeightSet::State::flushed &&
           std::ranges::equal(constants_, weights.addresses, [&](Slot slot, const auto& bound) {
             return slot.memory_in(inputs) == bound.second;
           });
  }

  std::shared_ptr<WeightSet> weights_for(Tensors inputs) const {
    Addresses addresses;
    for (const Slot& slot : constants_) addresses.emplace_back(slot.id, slot.memory_in(inputs));
    return weight_sets_->find_or_add(std::move(addresses), allocator_);
  }

  CompiledPartition code_;
  size_t scratch_bytes_;
  dnnl_graph_allocator allocator_;
  std::vector<Slot> variables_;
  std::vector<Slot> constants_;
  std::vector<Slot> outputs_;
  std::unordered_map<Id, dnnl_graph_tensor_property_t> properties_;
  std::vector<dnnl_graph_inplace_pair_t> in_place_pairs_;

  Constants no_constants_;
  std::shared_ptr<WeightSets> weight_sets_;
  // Only the latest: an address that has been left may come back with other values.
  mutable std::atomic<std::shared_ptr<WeightSet>> weights_;
};

}  // namespace
}  // namespace tenon::drop_in

using namespace tenon::drop_in;

struct dnnl_graph_compiled_partition {
  const BoundCode& compiled() const {
    require(code.has_value(), "the partition has not been compiled");
    return *code;
  }

  std::optional<BoundCode> code;
};

dnnl_status_t dnnl_graph_compiled_partition_create(dnnl_graph_compiled_partition_t* result,
                                                   dnnl_graph_partition_t partition) {
  return guarded([&] {
    need(result);
    need(partition);
    *result = new dnnl_graph_compiled_partition;
  });
}

dnnl_status_t dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled) {
  return destroy(compiled);
}

dnnl_status_t dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                                           dnnl_graph_compiled_partition_t result,
                                           size_t input_count, const Description** inputs,
                                           size_t output_count, const Description** outputs,
                                           dnnl_engine_t engine) {
  return guarded([&] {
    const ClientPartition& client = *need(partition).shared;
    require(client.supported(), "the partition is not supported");
    dnnl_engine_kind_t kind = dnnl_any_engine;
    require(engine != nullptr && dnnl_engine_get_kind(engine, &kind) == dnnl_success &&
                kind == dnnl_cpu,
            "expected a CPU engine");
    need(result).code.emplace(client, GivenPorts(inputs, input_count),
                              GivenPorts(outputs, output_count), allocator_of(engine));
  });
}

dnnl_status_t dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled,
                                                    dnnl_stream_t stream, size_t input_count,
                                                    const_dnnl_graph_tensor_t* inputs,
                                                    size_t output_count,
                                                    const_dnnl_graph_tensor_t* outputs) {
  return dnnl_graph_compiled_partition_execute_v2(compiled, stream, input_count, inputs,
                                                  output_count, outputs, nullptr);
}

dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad) {
  return guarded([&] {
    require(stream != nullptr, "the stream is null");
    need(compiled).compiled().execute({&need(inputs), input_count}, {&need(outputs), output_count},
                                      scratchpad == nullptr ? nullptr : scratchpad->data);
  });
}

dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, size_t id, Description* result) {
  return guarded([&] {
    if (const std::optional<Description> port = need(compiled).compiled().port(id))
      need(result) = *port;
    else
      dnnl_graph_logical_tensor_init(&need(result), SIZE_MAX, dnnl_data_type_undef,
                                     DNNL_GRAPH_UNKNOWN_NDIMS, dnnl_graph_layout_type_any,
                                     dnnl_graph_tensor_property_undef);
  });
}

dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled, size_t* count,
    const dnnl_graph_inplace_pair_t** pairs) {
  return guarded([&] {
    const auto& offered = need(compiled).compiled().in_place_pairs();
    need(count) = offered.size();
    need(pairs) = offered.data();
  });
}

dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, Description* result) {
  return guarded([&] { need(result) = need(compiled).compiled().scratchpad(); });
}
