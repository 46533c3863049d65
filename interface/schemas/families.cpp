#include "interface/schemas/families.hpp"

namespace tenon::schema {

TypeList floats() { return {f32, bf16, f16}; }

TypeList any_type() {
  return {f32, bf16, f16, f8_e4m3, f8_e5m2, s64, s32, s16, s8, u8, s4, u4, u1, boolean};
}

PortSchema port(std::string_view name, TypeList types, char tie) {
  return {name, std::move(types), tie};
}

PortSchema parameter(std::string_view name) { return port(name, floats(), 'P'); }

PortSchema optional(PortSchema port) {
  port.optional = true;
  return port;
}

AttributeSchema choice(AttributeKey<std::string> key, std::vector<std::string_view> choices) {
  return {key(std::string(choices.front())), AttributeSchema::Presence::defaulted,
          std::move(choices)};
}

AttributeSchema data_format() { return choice(attr::data_format, {"NXC", "NCX"}); }

Shapes same_shape(const Attributes& /*attributes*/, const Shapes& inputs) { return {inputs[0]}; }

void expect_shape(std::string_view port, const Dims& found, const Dims& expected) {
  if (found != expected)
    fail(Status::invalid_shape, "expected ", port, " to have shape ", expected, ", found ", found);
}

void expect_rank(std::string_view port, const Dims& shape, int64_t least, int64_t most) {
  if (rank_of(shape) < least || rank_of(shape) > most)
    fail(Status::invalid_shape, "expected ", port, " to have rank ", least,
         least == most ? "" : cat(" to ", most), ", found shape ", shape);
}

}  // namespace tenon::schema
