#include "integrations/python/binding/binding.hpp"

namespace tenon::python {
namespace {

struct ErrorTypes {
  nb::handle error;
  nb::handle invalid_index;
};

void bind_errors(nb::module_& module) {
  const auto add = [&](const std::string& name, const char* doc, const nb::tuple& bases) {
    const std::string full = nb::cast<std::string>(module.attr("__name__")) + "." + name;
    const nb::handle type = PyErr_NewExceptionWithDoc(full.c_str(), doc, bases.ptr(), nullptr);
    module.attr(name.c_str()) = type;
    return type;
  };
  static ErrorTypes types;
  types.error = add("Error", "Its message names the op, what was expected and what was found.",
                    nb::make_tuple(nb::handle(PyExc_RuntimeError)));
  types.invalid_index = add("InvalidIndex", "A tensor holds an index that is out of range.",
                            nb::make_tuple(types.error, nb::handle(PyExc_IndexError)));
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const bool of_index = error.status() == Status::invalid_index;
      PyErr_SetString((of_index ? types.invalid_index : types.error).ptr(), error.what());
    }
  });
}

}  // namespace
}  // namespace tenon::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace tenon::python;
  // Hosts such as Dynamo keep compiled graphs in caches until the very end.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_graph(module);
  bind_builder(module);
  bind_partitions(module);
  bind_caches(module);
  bind_ranges(module);
}
