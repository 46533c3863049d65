// Tensors, ops and graphs.

#include <nanobind/operators.h>
#include <nanobind/stl/filesystem.h>

#include "integrations/python/binding/binding.hpp"

namespace tenon::python {
namespace {

template <class Enum>
void bind_enum(nb::module_& module, const char* name, Enum last) {
  nb::enum_<Enum> type(module, name);
  for (int i = 0; i <= std::to_underlying(last); ++i)
    type.value(std::string(name_of(static_cast<Enum>(i))).c_str(), static_cast<Enum>(i));
}

void bind_enums(nb::module_& module) {
  bind_enum(module, "DataType", DataType::boolean);
  bind_enum(module, "FpMath", FpMath::any);
  bind_enum(module, "Policy", Policy::max);
  nb::enum_<Property>(module, "Property")
      .value("variable", Property::variable)
      .value("constant", Property::constant)
      .value("host_scalar", Property::host_scalar);
  nb::enum_<OpKind> kinds(module, "OpKind");
#define TENON_BIND_KIND(name) kinds.value(#name, OpKind::name);
  TENON_OP_KINDS(TENON_BIND_KIND)
#undef TENON_BIND_KIND
}

void bind_tensor(nb::module_& module) {
  nb::class_<LogicalTensor>(module, "LogicalTensor", "Describes a tensor, without its data.")
      .def(nb::init<Id, DataType, std::optional<Dims>, std::optional<Dims>, Property>(), "id"_a,
           "type"_a, "shape"_a = nb::none(), "strides"_a = nb::none(),
           "property"_a = Property::variable)
      .def_ro("id", &LogicalTensor::id)
      .def_ro("type", &LogicalTensor::type)
      .def_ro("shape", &LogicalTensor::shape)
      .def_ro("strides", &LogicalTensor::strides, "In elements.")
      .def("bytes", &LogicalTensor::bytes)
      .def(nb::self == nb::self,  // NOLINT(misc-redundant-expression)
           nb::sig("def __eq__(self, arg: object, /) -> bool"))
      .def("__hash__", [](const LogicalTensor& tensor) { return tensor.id; })
      .def("__repr__", [](const LogicalTensor& tensor) { return to_string(tensor); })
      // Last, as in a stub this name hides the decorator.
      .def_ro("property", &LogicalTensor::property);
}

void bind_op(nb::module_& module) {
  using Tensors = std::vector<LogicalTensor>;
  nb::class_<Op>(module, "Op", "One operation. Ops are connected by the ids of their tensors.")
      .def(
          "__init__",
          [](Op* self, Id id, OpKind kind, Tensors inputs, Tensors outputs,
             const AttributeDict& attributes, std::string name, std::vector<Id> after) {
            new (self)
                Op(id, kind, std::move(inputs), std::move(outputs), attributes_from(attributes));
            self->name = std::move(name);
            self->after = std::move(after);
          },
          "id"_a, "kind"_a, "inputs"_a = nb::tuple(), "outputs"_a = nb::tuple(),
          "attributes"_a = nb::dict(), "name"_a = "", "after"_a = nb::tuple())
      .def_ro("id", &Op::id)
      .def_ro("kind", &Op::kind)
      .def_ro("inputs", &Op::inputs, nb::rv_policy::copy)
      .def_ro("outputs", &Op::outputs, nb::rv_policy::copy)
      .def_prop_ro(
          "attributes",
          [](const Op& op) { return std::map(op.attributes.begin(), op.attributes.end()); })
      .def_ro("name", &Op::name)
      .def_ro("after", &Op::after)
      .def("__repr__", [](const Op& op) { return to_string(op); });
  module.def("validated", &validated, "op"_a, "Checks an op, and fills in its defaults.");
}

}  // namespace

Attributes attributes_from(const nb::dict& values) {
  using Convert = AttributeValue (*)(nb::handle);
#define TENON_CONVERTER(type, name) \
  {#name, [](nb::handle value) { return AttributeValue(nb::cast<type>(value)); }},
  static const std::map<std::string, Convert> converters{TENON_DNNL_ATTRIBUTES(TENON_CONVERTER)
                                                             TENON_OWN_ATTRIBUTES(TENON_CONVERTER)};
#undef TENON_CONVERTER

  Attributes attributes;
  for (const auto& [key, value] : values) {
    const std::string name = nb::str(key).c_str();
    const auto converter = converters.find(name);
    if (converter == converters.end())
      throw Error(Status::invalid_op, "no op takes an attribute " + name);
    try {
      attributes.set({name, converter->second(value)});
    } catch (const nb::cast_error&) {
      throw Error(Status::invalid_op,
                  "attribute " + name + " cannot be " + nb::repr(value).c_str());
    }
  }
  return attributes;
}

void bind_graph(nb::module_& module) {
  module.attr("max_rank") = max_rank;
  bind_enums(module);
  bind_tensor(module);
  bind_op(module);
  nb::class_<Graph>(module, "Graph", "Valid ops that agree with each other, added in any order.")
      .def(nb::init())
      .def("add", &Graph::add, "op"_a)
      .def("tensor", &Graph::tensor, "id"_a, nb::rv_policy::copy)
      .def_prop_ro("ops", &Graph::ops, nb::rv_policy::copy)
      .def_prop_ro("inputs", &Graph::inputs)
      .def_prop_ro("outputs", &Graph::outputs)
      .def_rw("fpmath", &Graph::fpmath);
  module.def("infer_shapes", &infer_shapes, "graph"_a);
  module.def("from_json", &from_json, "text"_a);
  module.def("to_json", [](const Graph& graph) { return to_json(graph); }, "graph"_a);
  module.def("load_json", &load_json, "file"_a);
  module.def("save_json", &save_json, "graph"_a, "file"_a);
}

}  // namespace tenon::python
