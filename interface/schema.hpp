#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interface/dims.hpp"
#include "tenon/op.hpp"

namespace tenon {

using TypeList = std::vector<DataType>;
using Shapes = std::vector<Dims>;

struct PortSchema {
  std::string_view name;
  TypeList types;
  /// Ports of one op that have the same letter have the same type. A space ties it to no other.
  char tie = 'T';
  bool optional = false;
};

struct AttributeSchema {
  enum class Presence : std::uint8_t { required, defaulted, optional };

  Attribute attribute;  ///< The name, and the default or else just a value of the right type.
  Presence presence = Presence::defaulted;
  std::vector<std::string_view> choices = {};
};

/// The definition of a spec op.
struct Schema {
  OpKind kind;
  std::string_view summary;
  std::vector<PortSchema> inputs;
  std::vector<PortSchema> outputs;
  std::vector<AttributeSchema> attributes;
  /// The shapes of all outputs, optional ones too. Null where the framework runs the op.
  Shapes (*infer)(const Attributes&, const Shapes& inputs);
  /// Rules that the fields above cannot state.
  void (*check)(const Op&) = nullptr;
  /// Whether the last input may repeat.
  bool variadic = false;
  /// Whether the result's shape may come as data, which inference cannot read. If the output is
  /// described in full, `infer` finds that shape in the attribute `shape`.
  bool reads_output_shape = false;

  const AttributeSchema* attribute(std::string_view name) const;
};

/// Every schema, in the order of OpKind.
std::span<const Schema> schemas();
const Schema& schema_of(OpKind kind);

/// The shapes of a valid op's outputs. Errors name the op.
Shapes infer_output_shapes(const Op& op, const Shapes& inputs);
/// Throws unless the rank, extents and strides are well formed and within limits.
void check_description(const LogicalTensor& tensor);
/// Whether a description, which may have gaps, admits `shape`.
bool admits(const LogicalTensor& tensor, const Dims& shape);
/// Gives one of `op`'s outputs its true shape. Throws if it was described otherwise.
void set_inferred_shape(const Op& op, LogicalTensor& output, const Dims& shape);
/// An attribute's type as JSON files spell it, such as `s64[]`.
std::string_view type_name_of(const AttributeValue& value);

}  // namespace tenon
