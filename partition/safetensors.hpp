#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tenon/logical_tensor.hpp"

// Tensors in the safetensors format, named by id. The format is row-major, and has no 4-bit
// integers: those take a byte each, as I8 or U8.
namespace tenon::safetensors {

std::string_view format_name(DataType type);
LogicalTensor as_stored(const LogicalTensor& tensor);
/// To or from the stored form. Bit for bit where the types are the same, as not every s64
/// survives a double.
void copy_elements(const void* from, const LogicalTensor& source, void* to,
                   const LogicalTensor& target);

/// The content of a file that holds these tensors.
std::string encode(std::span<const LogicalTensor> tensors, std::span<void* const> memory);

}  // namespace tenon::safetensors
