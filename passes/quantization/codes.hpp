#pragma once

#include <optional>

#include "backend/rewriter.hpp"

namespace tenon::passes {

/// The number that a value is, if an attribute gave it.
std::optional<float> literal_of(const ir::Graph& graph, ir::ValueId value);

/// The inputs of a Dequantize.
struct Codes {
  Codes(const ir::Graph& graph, ir::ValueId dequantized);

  /// Whether scales and zero points simply broadcast, with no groups.
  bool broadcasts() const;
  /// Whether they vary on no axis but this one, counted from the end. 0 stands for none.
  bool varies_only_on(int64_t axis) const;
  bool are_bytes() const { return value.type == DataType::s8 || value.type == DataType::u8; }

  const ir::Graph& graph;
  ir::ValueId id;
  ir::ValueId scale;
  ir::ValueId zero;
  const ir::Value& value;
};

/// A value as an operand: a literal where it can be.
ir::Operand operand_for(ir::Formula& formula, const ir::Graph& graph, ir::ValueId value);
/// `(code - zero) * scale`, without the steps that change nothing.
ir::Operand dequantized(ir::Formula& formula, const ir::Graph& graph, ir::Operand code,
                        ir::ValueId scale, ir::ValueId zero);
/// What a Quantize with one scale and one zero point is lowered to.
ir::Program quantizing_program(float scale, float zero);

}  // namespace tenon::passes
