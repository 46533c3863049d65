#pragma once

#include "kernels/reference/array.hpp"

namespace tenon::reference {

/// An array of `shape` that holds `array` from position `begin` on, and `value` elsewhere.
Array pad(const Array& array, const Dims& begin, const Dims& shape, double value);

}  // namespace tenon::reference
