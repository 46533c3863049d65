#pragma once

#include <optional>

#include "backend/graph.hpp"

// Where the elements of a view lie.
namespace tenon::ir {

/// The strides of a view's output, given those of its input. A reshape may have none.
std::optional<Dims> strides_through(const Graph& graph, const Node& view,
                                    const Dims& input_strides);

/// Where each value of a graph lies, found in one pass however long the chains of views are. It
/// knows nothing of later changes.
class Storages {
 public:
  explicit Storages(const Graph& graph);

  /// The value whose memory this one is a view of, or itself.
  ValueId of(ValueId value) const { return places_[value].storage; }
  /// In bytes, from the start of its storage. Needs layouts.
  size_t offset_of(ValueId value) const;
  /// Whether the value has all the elements of its storage.
  bool is_covered_by(ValueId value) const;

 private:
  struct Place {
    ValueId storage;
    int64_t elements;
  };

  const Graph& graph_;
  std::vector<Place> places_;
};

}  // namespace tenon::ir
