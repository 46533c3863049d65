#include "interface/schema.hpp"

#include <array>
#include <utility>

#include "interface/schemas/families.hpp"
#include "interface/text.hpp"

namespace tenon {

std::span<const Schema> schemas() {
  static const std::vector<Schema> all = [] {
    std::vector<Schema> table;
    for (const auto family : schema::families)
      for (Schema& entry : family()) table.push_back(std::move(entry));
    std::ranges::sort(table, {}, &Schema::kind);
    return table;
  }();
  return all;
}

const Schema& schema_of(OpKind kind) {
  const auto found = std::ranges::lower_bound(schemas(), kind, {}, &Schema::kind);
  if (found == schemas().end() || found->kind != kind)
    fail(Status::invalid_op, "op kind ", std::to_underlying(kind), " has no schema");
  return *found;
}

const AttributeSchema* Schema::attribute(std::string_view name) const {
  for (const AttributeSchema& candidate : attributes)
    if (candidate.attribute.first == name) return &candidate;
  return nullptr;
}

Shapes infer_output_shapes(const Op& op, const Shapes& inputs) {
  return with_context(
      [&] { return to_string(op); },
      [&] {
        const Schema& schema = schema_of(op.kind);
        Shapes outputs =
            schema.reads_output_shape && op.outputs[0].has_full_shape()
                ? schema.infer(Attributes(op.attributes).set(attr::shape(*op.outputs[0].shape)),
                               inputs)
                : schema.infer(op.attributes, inputs);
        outputs.resize(op.outputs.size());
        for (size_t i = 0; i < outputs.size(); ++i)
          check_description({op.outputs[i].id, op.outputs[i].type, outputs[i]});
        return outputs;
      });
}

void check_description(const LogicalTensor& tensor) {
  const auto require = [&](bool holds, const auto&... problem) {
    if (!holds) fail(Status::invalid_shape, "tensor ", tensor.id, " has ", problem...);
  };
  require(tensor.shape || !tensor.strides, "strides but no shape");
  if (!tensor.shape) return;
  const Dims& shape = *tensor.shape;
  require(shape.size() <= max_rank, "rank ", shape.size(), ", and the limit is ", max_rank);
  require(shape.empty() || std::ranges::min(shape) >= unknown_dim, "a negative extent: ", shape);
  require(shape.empty() || tensor.property != Property::host_scalar, "shape ", shape,
          ", but a host scalar has rank 0");
  element_count(shape);
  if (!tensor.strides) return;
  const Dims& strides = *tensor.strides;
  require(strides.size() == shape.size(), "strides ", strides, " for shape ", shape);
  require(strides.empty() || std::ranges::min(strides) >= 0, "a negative stride: ", strides);
  if (tensor.has_full_shape()) span_of(shape, strides);
}

bool admits(const LogicalTensor& tensor, const Dims& shape) {
  return !tensor.shape || std::ranges::equal(*tensor.shape, shape, [](int64_t a, int64_t b) {
    return a == b || a == unknown_dim || b == unknown_dim;
  });
}

void set_inferred_shape(const Op& op, LogicalTensor& output, const Dims& shape) {
  if (!admits(output, shape))
    fail(Status::invalid_shape, to_string(op), ": it gives shape ", shape, ", but tensor ",
         output.id, " is described as ", to_string(output));
  output.shape = shape;
}

std::string_view type_name_of(const AttributeValue& value) {
  constexpr std::array<std::string_view, 6> names{"bool", "s64", "f32", "string", "s64[]", "f32[]"};
  return names.at(value.index());
}

}  // namespace tenon
