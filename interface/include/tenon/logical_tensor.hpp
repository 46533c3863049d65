#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/error.hpp"

namespace tenon {

/// The framework's own name for a tensor or an op.
using Id = std::uint64_t;
using Dims = std::vector<std::int64_t>;

inline constexpr std::int64_t unknown_dim = -1;
inline constexpr std::size_t max_rank = 12;

enum class DataType : std::uint8_t {
  undef,
  f32,
  bf16,
  f16,
  f8_e4m3,
  f8_e5m2,
  s64,
  s32,
  s16,
  s8,
  u8,
  s4,
  u4,
  u1,
  boolean,
};

/// Lets a program write `f32` for `DataType::f32`.
namespace types {
using enum DataType;
}

/// Bits per element. Elements of 4 bits or 1 share bytes, which they fill from the low end.
TENON_API int bits_of(DataType type);
TENON_API std::string_view name_of(DataType type);
TENON_API std::optional<DataType> data_type_named(std::string_view name);

enum class Property : std::uint8_t {
  variable,
  constant,     ///< Work that depends only on constants is done once, and kept in a `Constants`.
  host_scalar,  ///< A rank-0 variable.
};

/// Describes a tensor, without its data.
struct TENON_API LogicalTensor {
  Id id = 0;
  DataType type = DataType::undef;
  /// Absent while the rank is unknown. Single extents may be `unknown_dim`.
  std::optional<Dims> shape = {};
  /// In elements. Absent means layout `any`: row-major for an input, Tenon's choice for an output.
  std::optional<Dims> strides = {};
  Property property = Property::variable;

  bool has_full_shape() const;
  /// The bytes from the first element to the end of the last. Needs a full shape.
  std::size_t bytes() const;
  bool operator==(const LogicalTensor&) const = default;
};

/// Row-major strides.
TENON_API Dims dense_strides(const Dims& shape);
/// Such as `f32[8,?]` or `bf16[2,3]@[1,2]`.
TENON_API std::string to_string(const LogicalTensor& tensor);

}  // namespace tenon
