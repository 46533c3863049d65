#include "backend/ops.hpp"

#include <utility>

namespace tenon::ir {
namespace {

template <size_t... index>
std::array<Operation, sizeof...(index)> one_of_each(std::index_sequence<index...> /*unused*/) {
  return {Operation(std::in_place_index<index>)...};
}

}  // namespace

Fields Sliding::with(const Fields& others) {
  Fields all{{"strides", &strides},
             {"dilations", &dilations},
             {"pads_begin", &pads_begin},
             {"pads_end", &pads_end}};
  all.append_range(others);
  return all;
}

std::string_view name_of(const Operation& op) {
  if (const auto* spec = std::get_if<Spec>(&op)) return name_of(spec->kind);
  return std::visit([](const auto& held) { return held.name; }, op);
}

std::optional<Operation> operation_named(std::string_view name) {
  if (const auto kind = op_kind_named(name)) return Spec{*kind};
  for (const Operation& op :
       one_of_each(std::make_index_sequence<std::variant_size_v<Operation>>()))
    if (name_of(op) == name) return op;
  return std::nullopt;
}

Fields fields_of(Operation& op) {
  return std::visit([](auto& held) { return held.fields(); }, op);
}

bool is_view(const Operation& op) {
  return holds_alternative<Permute>(op) || holds_alternative<Reshape>(op) ||
         holds_alternative<Slice>(op);
}

const Program* epilogue_of(const Operation& op) {
  return std::visit(
      [](const auto& held) -> const Program* {
        if constexpr (requires { held.post; }) return &held.post;
        return nullptr;
      },
      op);
}

Program* epilogue_of(Operation& op) { return const_cast<Program*>(epilogue_of(std::as_const(op))); }

const int64_t* zero_point_of(const Operation& op) {
  return std::visit(
      [](const auto& held) -> const int64_t* {
        if constexpr (requires { held.zero_point; }) return &held.zero_point;
        return nullptr;
      },
      op);
}

int64_t* zero_point_of(Operation& op) {
  return const_cast<int64_t*>(zero_point_of(std::as_const(op)));
}

size_t operand_count(const Operation& op) {
  return std::visit(
      [](const auto& held) -> size_t {
        if constexpr (requires { held.operands; }) return held.operands;
        return 0;
      },
      op);
}

Eltwise copy_op() { return {{.steps = {{Fn::copy, {Operand::input(0)}}}, .results = {0}}}; }

}  // namespace tenon::ir
