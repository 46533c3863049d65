#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tenon/logical_tensor.hpp"

namespace tenon {

using AttributeValue =
    std::variant<bool, std::int64_t, float, std::string, Dims, std::vector<float>>;
using Attribute = std::pair<std::string, AttributeValue>;

/// The name and type of an attribute. `attr::alpha(0.3F)` gives it a value.
template <class T>
struct AttributeKey {
  std::string_view name;
  Attribute operator()(T value) const { return {std::string(name), std::move(value)}; }
};

// clang-format off
/// The attributes that Tenon shares with oneDNN Graph, as X(type, name).
#define TENON_DNNL_ATTRIBUTES(X)                                                                  \
  X(float, alpha) X(float, beta) X(float, epsilon) X(float, max) X(float, min) X(float, momentum) \
  X(std::vector<float>, scales)                                                                   \
  X(std::int64_t, axis) X(std::int64_t, begin_norm_axis) X(std::int64_t, groups)                  \
  X(Dims, axes) X(Dims, dilations) X(Dims, dst_shape) X(Dims, group_shape) X(Dims, kernel)        \
  X(Dims, order) X(Dims, output_padding) X(Dims, pads_begin) X(Dims, pads_end) X(Dims, shape)     \
  X(Dims, sizes) X(Dims, src_shape) X(Dims, strides) X(Dims, weights_shape) X(Dims, zps)          \
  X(bool, exclude_pad) X(bool, keep_dims) X(bool, keep_stats) X(bool, per_channel_broadcast)      \
  X(bool, special_zero) X(bool, transpose_a) X(bool, transpose_b) X(bool, use_affine)             \
  X(bool, use_dst)                                                                                \
  X(std::string, accumulation_mode) X(std::string, auto_broadcast) X(std::string, auto_pad)       \
  X(std::string, coordinate_transformation_mode) X(std::string, data_format)                      \
  X(std::string, mode) X(std::string, qtype) X(std::string, rounding_type)                        \
  X(std::string, weights_format)

/// The attributes that only Tenon has.
#define TENON_OWN_ATTRIBUTES(X)                                                                   \
  X(float, value) X(std::int64_t, start) X(std::int64_t, step) X(std::int64_t, stop)              \
  X(bool, from_end) X(bool, symmetric) X(std::int64_t, size) X(float, offset) X(float, scale)     \
  X(std::string, direction)
// clang-format on

namespace attr {
#define TENON_DECLARE_KEY(type, name) inline constexpr AttributeKey<type> name{#name};
TENON_DNNL_ATTRIBUTES(TENON_DECLARE_KEY)
TENON_OWN_ATTRIBUTES(TENON_DECLARE_KEY)
#undef TENON_DECLARE_KEY
}  // namespace attr

/// An op's attributes, in order of name.
class TENON_API Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes);

  Attributes& set(Attribute attribute);
  /// Null if it is not set.
  const AttributeValue* find(std::string_view name) const;

  /// Throws if it is not set. An op in a graph has all its defaults filled in.
  template <class T>
  const T& operator[](AttributeKey<T> key) const {
    const T* value = std::get_if<T>(find(key.name));
    if (value == nullptr) throw_missing(key.name);
    return *value;
  }

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  bool operator==(const Attributes& other) const;

 private:
  [[noreturn]] static void throw_missing(std::string_view name);
  std::map<std::string, AttributeValue, std::less<>> values_;
};

}  // namespace tenon
