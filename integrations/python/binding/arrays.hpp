#pragma once

#include <nanobind/ndarray.h>

#include "integrations/python/binding/binding.hpp"

// NumPy arrays and DLPack tensors, which are shared and never copied.
namespace tenon::python {

using Array = nb::ndarray<nb::ro, nb::device::cpu>;

/// Throws unless `object` is an array that holds a tensor so described. A type that DLPack lacks
/// comes as contiguous bytes.
Array borrow(nb::handle object, const LogicalTensor& tensor, bool for_writing);
/// A NumPy array, or for bf16 an object with `__dlpack__`.
nb::object allocate(const LogicalTensor& tensor);

}  // namespace tenon::python
