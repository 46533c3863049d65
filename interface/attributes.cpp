#include "tenon/attributes.hpp"

#include "interface/text.hpp"

namespace tenon {

Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  for (const Attribute& attribute : attributes) set(attribute);
}

Attributes& Attributes::set(Attribute attribute) {
  values_.insert_or_assign(std::move(attribute.first), std::move(attribute.second));
  return *this;
}

const AttributeValue* Attributes::find(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : &found->second;
}

bool Attributes::operator==(const Attributes& other) const = default;

void Attributes::throw_missing(std::string_view name) {
  fail(Status::invalid_op, "attribute ", name, " is not set");
}

}  // namespace tenon
