#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include <oneapi/dnnl/dnnl_graph.hpp>

#include "tenon/op.hpp"
#include "tenon/options.hpp"

/// oneDNN's enumerators beside Tenon's, for looking up in either direction.
namespace tenon::drop_in {

template <class Ours, class Theirs, std::size_t size>
struct Correspondence {
  using Pair = std::pair<Ours, Theirs>;

  std::optional<Ours> ours(Theirs value) const {
    const auto pair = std::ranges::find(pairs, value, &Pair::second);
    return pair == pairs.end() ? std::nullopt : std::optional(pair->first);
  }
  Theirs theirs(Ours value) const {
    return pairs.at(std::ranges::find(pairs, value, &Pair::first) - pairs.begin()).second;
  }

  std::array<Pair, size> pairs;
};

template <class Ours, class Theirs, std::size_t size>
constexpr Correspondence<Ours, Theirs, size> pairing(std::pair<Ours, Theirs> (&&pairs)[size]) {
  return {std::to_array(pairs)};
}

#define TENON_PAIR(name) \
  {OpKind::name, static_cast<dnnl_graph_op_kind_t>(::dnnl::graph::op::kind::name)},
inline constexpr auto op_kinds =
    pairing<OpKind, dnnl_graph_op_kind_t>({TENON_DNNL_OP_KINDS(TENON_PAIR)});
#undef TENON_PAIR

#define TENON_PAIR(type, name) {#name, dnnl_graph_op_attr_##name},
inline constexpr auto attribute_names =
    pairing<std::string_view, dnnl_graph_op_attr_t>({TENON_DNNL_ATTRIBUTES(TENON_PAIR)});
#undef TENON_PAIR

inline constexpr auto data_types = pairing<DataType, dnnl_data_type_t>({
    {DataType::undef, dnnl_data_type_undef},
    {DataType::f32, dnnl_f32},
    {DataType::bf16, dnnl_bf16},
    {DataType::f16, dnnl_f16},
    {DataType::f8_e4m3, dnnl_f8_e4m3},
    {DataType::f8_e5m2, dnnl_f8_e5m2},
    {DataType::s64, dnnl_s64},
    {DataType::s32, dnnl_s32},
    {DataType::s8, dnnl_s8},
    {DataType::u8, dnnl_u8},
    {DataType::s4, dnnl_s4},
    {DataType::u4, dnnl_u4},
    {DataType::boolean, dnnl_boolean},
});

inline constexpr auto properties = pairing<Property, dnnl_graph_tensor_property_t>({
    {Property::variable, dnnl_graph_tensor_property_variable},
    {Property::constant, dnnl_graph_tensor_property_constant},
    {Property::host_scalar, dnnl_graph_tensor_property_host_scalar},
});

inline constexpr auto fpmath_modes = pairing<FpMath, dnnl_fpmath_mode_t>({
    {FpMath::strict, dnnl_fpmath_mode_strict},
    {FpMath::tf32, dnnl_fpmath_mode_tf32},
    {FpMath::bf16, dnnl_fpmath_mode_bf16},
    {FpMath::f16, dnnl_fpmath_mode_f16},
    {FpMath::any, dnnl_fpmath_mode_any},
});

}  // namespace tenon::drop_in
