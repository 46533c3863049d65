// With x and w the codes, and a and b their zero points,
//
//     sum (x - a)(w - b)  =  sum (x - a) w  -  b sum (x - a).
//
// Kernels compute the first term for signed w and a fixed a. For an a known only at run time,
// they compute sum x w, and a times the same product of ones is taken off.

#include "passes/quantization/integer_product.hpp"

#include <cmath>

namespace tenon::passes {
namespace {

using enum DataType;
using ir::Fn;
using ir::Formula;
using ir::Operand;
using ir::ValueId;

float signed_offset(const Codes& codes) { return codes.value.type == u8 ? 128 : 0; }

// A zero point that is itself a code, and so can stand in the padding.
std::optional<int64_t> fixed_zero(const Codes& codes) {
  const std::optional<float> zero = literal_of(codes.graph, codes.zero);
  if (!zero || std::abs(*zero - signed_offset(codes) + 0.5F) > 128) return std::nullopt;
  return static_cast<int64_t>(*zero);
}

ValueId as_signed(ir::Rewriter& out, const Codes& weights) {
  if (weights.value.type != u8) return weights.id;
  Formula f;
  return out.add(f, f(Fn::sub, f.input(weights.id), 128), {s8, weights.value.shape});
}

// What the op makes of a source of all ones, for one row or one image.
ValueId product_of_ones(ir::Rewriter& out, const ir::Node& product, const Codes& source,
                        ValueId weights) {
  Dims ones = source.value.shape;
  Dims result = out.graph().output_of(product).shape;
  if (product.as<ir::Matmul>() != nullptr) {
    ones = {1, ones.back()};
    result = out[weights].shape;
    result.end()[-2] = 1;
  } else {
    ones[0] = result[0] = 1;
  }
  Formula fill;
  const ValueId filled =
      out.add(fill, fill.input(out.add(ir::Literal{{1}}, {}, {f32, {}})), {u8, ones});
  return out.add(product.op, Formula({filled, weights}), Operand::head(), {f32, result});
}

ValueId centred_row_sums(ir::Rewriter& out, const Codes& source) {
  Formula f;
  const Operand x = f.input(source.id);
  const Operand sums = f(Fn::sum, f(Fn::sub, x, operand_for(f, out.graph(), source.zero)));
  return out.add(f, sums, {f32, joined(slice(source.value.shape, 0, -1), {1})}, -1);
}

// One factor for each column, in the shape that a bias has.
ValueId column_factors(ir::Rewriter& out, std::optional<ValueId> source_scale,
                       ValueId weight_scale) {
  const auto as_vector = [&](ValueId scale) { return out.reshape(scale, {out[scale].elements()}); };
  if (!source_scale) return as_vector(weight_scale);
  Formula f;
  const Operand factor =
      f(Fn::mul, f.input(as_vector(weight_scale)), f.input(as_vector(*source_scale)));
  return out.add(f, factor, {f32, {out[weight_scale].elements()}});
}

// Whether each row of each matrix has one scale and one zero point.
bool is_uniform_along_rows(const Codes& codes) {
  const Dims rows = joined(slice(codes.value.shape, 0, -1), {1});
  return broadcasts_to(codes.graph.value(codes.scale).shape, rows) &&
         broadcasts_to(codes.graph.value(codes.zero).shape, rows);
}

bool is_symmetric_s16(const Codes& codes) {
  return codes.value.type == s16 && literal_of(codes.graph, codes.zero) == 0;
}

bool has_exact_kernel(const ir::Node& product, const Codes& source, const Codes& weights) {
  const bool is_matmul = product.as<ir::Matmul>() != nullptr;
  if (is_symmetric_s16(source) && is_symmetric_s16(weights)) {
    // Groups are often too narrow for the micro-kernel, and then floats are faster.
    const auto* convolution = product.as<ir::Convolution>();
    return is_matmul || (convolution != nullptr && convolution->groups == 1);
  }
  // Past this many terms, a sum could overflow 32 bits.
  constexpr int64_t most_terms = 65536;
  const Dims& shape = weights.value.shape;
  return source.are_bytes() && weights.are_bytes() &&
         (is_matmul ? shape.end()[-2] : element_count(slice(shape, 0, -1))) <= most_terms;
}

}  // namespace

bool has_integer_form(const ir::Graph& graph, const ir::Node& product) {
  const Codes source(graph, product.inputs[0]);
  const Codes weights(graph, product.inputs[1]);
  const bool is_matmul = product.as<ir::Matmul>() != nullptr;
  if (!has_exact_kernel(product, source, weights) || !weights.varies_only_on(-1) ||
      !(is_matmul ? is_uniform_along_rows(source) : source.varies_only_on(0)))
    return false;
  const int64_t scales = graph.value(weights.scale).elements();
  return (scales == 1 || scales == graph.output_of(product).shape.back()) &&
         (is_matmul || literal_of(graph, weights.zero) == signed_offset(weights));
}

ValueId add_integer_form(ir::Rewriter& out, const ir::Node& product) {
  const ir::Graph& graph = out.graph();
  const Codes source(graph, product.inputs[0]);
  const Codes weights(graph, product.inputs[1]);
  const ValueId signed_weights = as_signed(out, weights);
  const std::optional<int64_t> zero = fixed_zero(source);

  Formula f({source.id, signed_weights});
  Operand sum = Operand::head();
  if (!zero)
    sum = f(Fn::sub, sum,
            f(Fn::mul, f.input(product_of_ones(out, product, source, signed_weights)),
              operand_for(f, graph, source.zero)));
  if (const std::optional<float> b = literal_of(graph, weights.zero); b != signed_offset(weights)) {
    const Operand minus_b = b ? Operand(signed_offset(weights) - *b)
                              : f(Fn::sub, signed_offset(weights), f.input(weights.zero));
    sum = f(Fn::mul_add, f.input(centred_row_sums(out, source)), minus_b, sum);
  }
  const bool by_row = out[source.scale].elements() != 1;
  sum = f(Fn::mul, sum,
          f.input(column_factors(out, by_row ? std::nullopt : std::optional(source.scale),
                                 weights.scale)));
  if (by_row) sum = f(Fn::mul, sum, f.input(source.scale));
  const Operand result = f.include(*ir::epilogue_of(product.op), product.inputs, sum)[0];
  ir::Operation op = product.op;
  *ir::zero_point_of(op) = zero.value_or(0);
  return out.add(std::move(op), f, result, graph.output_of(product));
}

}  // namespace tenon::passes
