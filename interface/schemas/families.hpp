#pragma once

#include <array>
#include <utility>

#include "interface/geometry.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

// The families of schemas, and the words that they are written in.
namespace tenon::schema {

std::vector<Schema> elementwise();
std::vector<Schema> images();
std::vector<Schema> indexing();
std::vector<Schema> linear();
std::vector<Schema> movement();
std::vector<Schema> normalization();
std::vector<Schema> quantization();
std::vector<Schema> recurrent();
std::vector<Schema> training();

inline constexpr std::array families{elementwise,   images,       indexing,  linear,  movement,
                                     normalization, quantization, recurrent, training};

using enum DataType;
using enum OpKind;

inline constexpr char untied = ' ';

TypeList floats();
TypeList any_type();
PortSchema port(std::string_view name, TypeList types = floats(), char tie = 'T');
/// A norm's gamma, beta or statistic. They share a type of their own.
PortSchema parameter(std::string_view name);
PortSchema optional(PortSchema port);

template <class T>
AttributeSchema required(AttributeKey<T> key) {
  return {key({}), AttributeSchema::Presence::required};
}
/// A string attribute. The first choice is the default.
AttributeSchema choice(AttributeKey<std::string> key, std::vector<std::string_view> choices);
AttributeSchema data_format();

Shapes same_shape(const Attributes& attributes, const Shapes& inputs);
void expect_shape(std::string_view port, const Dims& found, const Dims& expected);
void expect_rank(std::string_view port, const Dims& shape, int64_t least, int64_t most);

}  // namespace tenon::schema
