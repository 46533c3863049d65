// Partitioning, compiling and executing.

#include <algorithm>
#include <format>
#include <unordered_map>

#include "integrations/python/binding/arrays.hpp"

namespace tenon::python {
namespace {

using TensorDict = nb::typed<nb::mapping, LogicalTensor, nb::any>;

// Keeps alive the arrays that it has bound.
struct OwningConstants {
  void bind(const LogicalTensor& tensor, nb::handle object) {
    const Array array = borrow(object, tensor, false);
    constants.bind({tensor.id, array.data(), tensor.bytes()});
    arrays[tensor.id] = array;
  }
  void bind_address(Id id, std::uintptr_t address) {
    constants.bind({id, std::bit_cast<const void*>(address)});
    arrays.erase(id);
  }
  void unbind(Id id) {
    constants.unbind(id);
    arrays.erase(id);
  }

  Constants constants;
  std::unordered_map<Id, Array> arrays;
};

void execute(const CompiledPartition& code, std::span<const Argument> arguments,
             const OwningConstants* given) {
  const nb::gil_scoped_release unlocked;
  if (given != nullptr)
    code.execute(arguments, given->constants);
  else
    code.execute(arguments);
}

nb::typed<nb::list, nb::any> execute_arrays(const CompiledPartition& code,
                                            const TensorDict& tensors,
                                            const OwningConstants* constants) {
  std::unordered_map<Id, nb::object> objects;
  for (const nb::handle key : tensors.keys()) {
    if (!nb::isinstance<LogicalTensor>(key)) throw nb::type_error("keys must be LogicalTensors");
    objects[nb::cast<const LogicalTensor&>(key).id] = tensors[key];
  }
  std::vector<Array> arrays;
  std::vector<Argument> arguments;
  const auto pass = [&](const LogicalTensor& port, nb::handle object, bool is_output) {
    const void* data = arrays.emplace_back(borrow(object, port, is_output)).data();
    arguments.emplace_back(port.id, const_cast<void*>(data));
  };
  for (const LogicalTensor& port : code.inputs())
    if (objects.contains(port.id)) pass(port, objects[port.id], false);
  nb::list results;
  for (const LogicalTensor& port : code.outputs()) {
    const nb::object result = objects.contains(port.id) ? objects[port.id] : allocate(port);
    pass(port, result, true);
    results.append(result);
  }
  // Another thread may bind anew while this one runs.
  const auto held = constants != nullptr ? constants->arrays : decltype(constants->arrays)();
  execute(code, arguments, constants);
  return results;
}

void execute_at(const CompiledPartition& code, const std::vector<std::uintptr_t>& addresses,
                const OwningConstants* constants) {
  const size_t ports = code.inputs().size() + code.outputs().size();
  if (addresses.size() != ports)
    throw Error(Status::invalid_argument,
                std::format("expected {} addresses, found {}", ports, addresses.size()));
  std::vector<Argument> arguments;
  arguments.reserve(ports);
  for (const auto* side : {&code.inputs(), &code.outputs()})
    for (const LogicalTensor& port : *side)
      arguments.emplace_back(port.id, std::bit_cast<void*>(addresses[arguments.size()]));
  execute(code, arguments, constants);
}

void bind_execution(nb::module_& module) {
  nb::class_<OwningConstants>(module, "Constants", "Weights, which are packed on first use.")
      .def(nb::init())
      .def("bind", &OwningConstants::bind, "tensor"_a, "array"_a,
           "Shares the array. After changing it, bind it again.")
      .def("bind_address", &OwningConstants::bind_address, "id"_a, "address"_a,
           "Binds memory that the caller keeps alive. Nothing about it is checked.")
      .def("unbind", &OwningConstants::unbind, "id"_a)
      .def("clear_packed", [](OwningConstants& self) { self.constants.clear_packed(); })
      .def_prop_ro("packed_bytes",
                   [](const OwningConstants& self) { return self.constants.packed_bytes(); });

  nb::class_<KernelInfo>(module, "KernelInfo", "One of the kernels that an execution runs.")
      .def_ro("op", &KernelInfo::op)
      .def_ro("implementation", &KernelInfo::implementation)
      .def_ro("origins", &KernelInfo::origins)
      .def_ro("hoisted", &KernelInfo::hoisted);

  using Code = CompiledPartition;
  nb::class_<Code>(module, "CompiledPartition", "A partition's code for one set of shapes.")
      .def_prop_ro("inputs", &Code::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Code::outputs, nb::rv_policy::copy)
      .def_prop_ro("kernels", &Code::kernels, nb::rv_policy::copy)
      .def("with_constant_names", &Code::with_constant_names, "names"_a)
      .def("execute", execute_arrays, "tensors"_a, "constants"_a = nb::none(),
           "Returns the outputs, and allocates those that are not among `tensors`.")
      .def("execute_at", execute_at, "addresses"_a, "constants"_a = nb::none(),
           "Takes the address of each input and then each output, unchecked. 0 stands for a "
           "tensor in `constants`.");
}

Partition with_attributes(const Partition& partition,
                          const nb::typed<nb::dict, Id, AttributeDict>& given) {
  std::map<Id, Attributes> changes;
  for (const auto& [id, values] : given)
    changes[nb::cast<Id>(id)] = attributes_from(nb::cast<nb::dict>(values));
  return partition.with_attributes(changes);
}

}  // namespace

void bind_partitions(nb::module_& module) {
  bind_execution(module);
  nb::class_<Options>(module, "Options", "Settings such as 'fpmath=bf16,disable=swish'.")
      .def(
          "__init__",
          [](Options* self, std::string_view settings) {
            new (self) Options(Options().set(settings));
          },
          "settings"_a = "");
  nb::class_<Partition>(module, "Partition", "Ops that run as a unit.")
      .def_prop_ro("supported", &Partition::supported)
      .def_prop_ro("why_unsupported", &Partition::why_unsupported)
      .def_prop_ro("pattern", &Partition::pattern)
      .def_prop_ro("ops", &Partition::ops, nb::rv_policy::copy)
      .def_prop_ro("inputs", &Partition::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Partition::outputs, nb::rv_policy::copy)
      .def("with_attributes", with_attributes, "changes"_a)
      .def("compile", &Partition::compile, "ports"_a = nb::tuple(), WithoutGil())
      .def("as_graph", &Partition::as_graph, "tensors"_a = nb::tuple());
  const auto options = "options"_a.sig("Options()") = Options();
  module.def("partition", &partition, "graph"_a, "policy"_a = Policy::max, options);
  module.def("explain", &explain, "graph"_a, "policy"_a = Policy::max, options);
}

}  // namespace tenon::python
