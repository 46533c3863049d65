#pragma once

// IWYU pragma: begin_exports
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "tenon/tenon.hpp"
// IWYU pragma: end_exports

namespace tenon::python {

namespace nb = nanobind;
using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using AttributeDict = nb::typed<nb::dict, nb::str, nb::any>;

/// Converts each value to the type that its name has.
Attributes attributes_from(const nb::dict& values);

void bind_graph(nb::module_& module);
void bind_builder(nb::module_& module);
void bind_partitions(nb::module_& module);
void bind_caches(nb::module_& module);
void bind_ranges(nb::module_& module);

}  // namespace tenon::python
