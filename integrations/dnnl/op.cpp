#include "integrations/dnnl/op.hpp"

#include "integrations/dnnl/boundary.hpp"
#include "integrations/dnnl/enums.hpp"

using namespace tenon;
using namespace tenon::drop_in;

namespace {

// Whether an attribute is a list follows from its name, whatever the length.
bool is_list(dnnl_graph_op_attr_t name) {
  return (name >= dnnl_graph_op_attr_scales && name < dnnl_graph_op_attr_axis) ||
         (name >= dnnl_graph_op_attr_axes && name < dnnl_graph_op_attr_exclude_pad);
}

template <class T>
dnnl_status_t set_numbers(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const T* values,
                          size_t count) {
  return guarded([&] {
    need(values);
    need(op).attributes[name] =
        is_list(name) ? AttributeValue(std::vector(values, values + count)) : *values;
  });
}

}  // namespace

Op dnnl_graph_op::validated() const {
  try {
    const std::optional<OpKind> known_kind = op_kinds.ours(kind);
    require(known_kind.has_value(), "an op is of no known kind");
    Op op(id, *known_kind);
    op.name = name;
    std::ranges::transform(inputs, std::back_inserter(op.inputs), from_client);
    std::ranges::transform(outputs, std::back_inserter(op.outputs), from_client);
    for (const auto& [key, value] : attributes) {
      const std::string number = std::to_string(key);
      op.attributes.set({std::string(attribute_names.ours(key).value_or(number)), value});
    }
    return tenon::validated(std::move(op));
  } catch (const Error& error) {
    throw Error(Status::invalid_op, error.what());
  }
}

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t* result, size_t id, dnnl_graph_op_kind_t kind,
                                   const char* name) {
  return guarded([&] {
    need(result);
    *result = new dnnl_graph_op{id, kind, &need(name)};
  });
}

dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op) { return destroy(op); }

dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op, const Description* input) {
  return guarded([&] { need(op).inputs.push_back(need(input)); });
}

dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op, const Description* output) {
  return guarded([&] { need(op).outputs.push_back(need(output)); });
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const float* values, size_t count) {
  return set_numbers(op, name, values, count);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const int64_t* values, size_t count) {
  return set_numbers(op, name, values, count);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t* value, size_t count) {
  return guarded([&] {
    require(count == 1, "a bool attribute has one value");
    need(op).attributes[name] = need(value) != 0;
  });
}

dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const char* text, size_t length) {
  return guarded([&] {
    require(length != 0, "a string attribute is empty");
    need(op).attributes[name] = std::string(&need(text));
  });
}

dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t* id) {
  return guarded([&] { need(id) = need(op).id; });
}

dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t* kind) {
  return guarded([&] { need(kind) = need(op).kind; });
}
