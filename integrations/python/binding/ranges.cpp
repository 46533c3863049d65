#include <nanobind/stl/pair.h>

#include "integrations/python/binding/binding.hpp"

namespace tenon::python {

void bind_ranges(nb::module_& module) {
  module.def(
      "quantization_for",
      [](float min, float max, DataType type, bool symmetric) {
        const auto [scale, zero_point] = quantization_for({min, max}, type, symmetric);
        return std::pair(scale, zero_point);
      },
      "min"_a, "max"_a, "type"_a, "symmetric"_a = true,
      "The scale and the zero point that cover a range, and hold 0 exactly.");
  module.def(
      "accumulator_range",
      [](float source_scale, float weights_scale) {
        const auto [min, max] = accumulator_range(source_scale, weights_scale);
        return std::pair(min, max);
      },
      "source_scale"_a, "weights_scale"_a,
      "The real values that the ends of s32 stand for, in sums of products of such codes.");
}

}  // namespace tenon::python
