#pragma once

#include <optional>

#include "backend/graph.hpp"

// Where the elements of a view lie.
namespace tenon::ir {

/// The strides of a view's output, given those of its input. A reshape may have none.
std::optional<Dims> strides_through(const Graph& graph, const Node& view,
                                    const Dims& input_strides);
/// The bytes from the start of a value's storage to its own first element.
size_t offset_in_storage(const Graph& graph, ValueId value);
/// Whether a value shows every element of its storage.
bool covers_storage(const Graph& graph, ValueId value);

}  // namespace tenon::ir
