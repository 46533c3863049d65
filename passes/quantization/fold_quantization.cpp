// Lets ops work on the codes behind a Dequantize. A Quantize is an ordinary program, which fusion
// later folds into the op before it.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "passes/passes.hpp"
#include "passes/quantization/integer_product.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using namespace patterns;
using enum DataType;
using ir::Fn;
using ir::Formula;
using ir::Operand;
using ir::ValueId;

constexpr Capture x{"x"};

Pattern dequantized_value() { return shared(op(is<ir::Dequantize>)); }
Codes codes_of(const Match& m) { return {m.graph(), m[x]}; }

// Casts and views go in front of a Dequantize, which brings it next to the op that wants it.

bool is_cast(const ir::Node& node) {
  return computes(node, Fn::to_bf16) || computes(node, Fn::to_f16);
}

bool narrows_f32(const Match& m, ValueId id) {
  return m.graph().value(id).type == f32 && bits_of(m.result().type) == 16 &&
         m.graph().value(id).shape == m.result().shape;
}

Replacement absorb_cast(ir::Rewriter& out, const Match& m) {
  return {out.add(ir::Dequantize{}, m.producer(x).inputs, m.result())};
}

// The shape of a scale or zero point after the root view, if it has one.
std::optional<Dims> reshaped_parameter(const Match& m, ValueId parameter) {
  const ir::Value& given = m.graph().value(parameter);
  if (given.elements() == 1) return Dims();
  if (!broadcasts_to(given.shape, m.value(x).shape)) return std::nullopt;
  const Dims& shape = m.result().shape;
  auto strides = reshaped_strides(
      m.value(x).shape,
      broadcast_strides(given.shape, dense_strides(given.shape), m.value(x).rank()), shape);
  for (size_t i = 0; strides && i < shape.size(); ++i)
    (*strides)[i] = (*strides)[i] == 0 ? 1 : shape[i];
  return strides;
}

bool parameters_follow(const Match& m, ValueId /*root*/) {
  const Codes codes = codes_of(m);
  if (codes.value.elements() == 0) return false;
  return is<ir::Permute>(m.root()) ||
         (reshaped_parameter(m, codes.scale) && reshaped_parameter(m, codes.zero));
}

Replacement view_codes(ir::Rewriter& out, const Match& m) {
  const Codes codes = codes_of(m);
  const auto* permute = m.root().as<ir::Permute>();
  const auto follow = [&](ValueId parameter) {
    if (permute == nullptr || out[parameter].elements() == 1)
      return out.reshape(parameter, *reshaped_parameter(m, parameter));
    return out.permute(out.reshape(parameter, with_rank(out[parameter].shape, codes.value.rank())),
                       permute->order);
  };
  const ValueId viewed = out.add(m.root().op, {codes.id}, {codes.value.type, m.result().shape});
  return {out.add(ir::Dequantize{}, {viewed, follow(codes.scale), follow(codes.zero)}, m.result())};
}

// Matrix work.

bool is_product(const ir::Node& node) { return ir::zero_point_of(node.op) != nullptr; }

Replacement use_integers(ir::Rewriter& out, const Match& m) {
  return {add_integer_form(out, m.root())};
}

bool stays_compressed(const Match& m, ValueId /*weights*/) {
  const Codes codes = codes_of(m);
  return codes.are_bytes() || bits_of(codes.value.type) == 4;
}

Replacement compress_weights(ir::Rewriter& out, const Match& m) {
  const Codes codes = codes_of(m);
  Formula f({out.convert(m.root().inputs[0], f32), codes.id, codes.scale, codes.zero});
  return {out.add(ir::CompressedMatmul{}, f,
                  f.include(m.root().as<ir::Matmul>()->post, m.root().inputs)[0], m.result())};
}

// Pooling. A negative scale would turn the largest code into the smallest value, and an average
// must not count padding, or be of nothing, unless the code 0 means 0.

bool commutes_with_pool(const Match& m, ValueId /*source*/) {
  const Codes codes = codes_of(m);
  const auto& pool = *m.root().as<ir::Pool>();
  if ((!codes.are_bytes() && codes.value.type != s16) || !codes.varies_only_on(-1)) return false;
  if (!pool.average) return literal_of(m.graph(), codes.scale) > 0;
  if (literal_of(m.graph(), codes.zero) == 0) return true;
  for (size_t i = 0; i < pool.kernel.size(); ++i) {
    const int64_t last_start =
        ((m.result().shape[i + 1] - 1) * pool.window.strides[i]) - pool.window.pads_begin[i];
    const bool padded = pool.window.pads_begin[i] + pool.window.pads_end[i] > 0;
    if (pool.window.dilations[i] > 1 || pool.window.pads_begin[i] >= pool.kernel[i] ||
        last_start >= codes.value.shape[i + 1] || (padded && pool.count_padding))
      return false;
  }
  return codes.value.elements() > 0;
}

Replacement pool_codes(ir::Rewriter& out, const Match& m) {
  const Codes codes = codes_of(m);
  Formula f({codes.id});
  const Operand real = dequantized(f, out.graph(), Operand::head(), codes.scale, codes.zero);
  return {out.add(m.root().op, f,
                  f.include(m.root().as<ir::Pool>()->post, m.root().inputs, real)[0], m.result())};
}

// Quantize.

bool is_unary_program(const ir::Node& node) {
  return is<ir::Eltwise>(node) && is_pointwise(node) && node.inputs.size() == 1 &&
         node.outputs.size() == 1 &&
         !node.as<ir::Eltwise>()->steps.reads(Operand::Kind::coordinate);
}

bool gives_codes(const Match& m, ValueId id) {
  return bits_of(m.result().type) == 8 && m.graph().value(id).shape == m.result().shape;
}

bool is_quantized_concat(const Match& m, ValueId id) {
  return gives_codes(m, id) && bits_of(m.graph().value(id).type) > 8;
}

Replacement quantize_parts(ir::Rewriter& out, const Match& m) {
  std::vector<ValueId> parts;
  for (const ValueId part : m.producer(x).inputs)
    parts.push_back(out.add(m.root().op, {part}, {m.result().type, out[part].shape}));
  return {out.add(m.producer(x).op, parts, m.result())};
}

// The other way round rounds, and stays.
bool undoes_dequantize(const Match& m, ValueId id) {
  const Codes codes = codes_of(m);
  const std::optional<float> scale = literal_of(m.graph(), codes.scale);
  const std::optional<int64_t> zero = literal_of(m.graph(), codes.zero);
  const bool exact = m.value(x).type == f32 && scale && zero && std::abs(*scale) > 1e-30F &&
                     std::abs(*scale) < 1e30F && std::abs(*zero) < 1024;
  if (!exact || !gives_codes(m, id) || !codes.are_bytes() || codes.value.type != m.result().type)
    return false;
  return m.root().as<ir::Eltwise>()->steps == quantizing_program(*scale, static_cast<float>(*zero));
}

Replacement use_codes(ir::Rewriter& /*out*/, const Match& m) { return {codes_of(m).id}; }

}  // namespace

std::span<const Rule> quantization_rules() {
  const auto integer_form = [](const Match& m, ValueId /*root*/) {
    return has_integer_form(m.graph(), m.root());
  };
  static const std::vector<Rule> rules{
      {"dequantize_casts", 1,
       op(is_cast, {x(dequantized_value()).where(narrows_f32, "is not cast from f32")}),
       absorb_cast},
      {"dequantize_views", 1,
       op(is<ir::Permute, ir::Reshape>, {x(dequantized_value())})
           .where(parameters_follow, "mixes up channels that have scales of their own"),
       view_codes},
      {"integer_products", 2,
       op(is_product, {dequantized_value(), dequantized_value()})
           .where(integer_form, "has scales or zero points that do not factor out of its sums"),
       use_integers},
      {"compressed_weights", 1,
       op(is<ir::Matmul>,
          {any(), x(dequantized_value()).where(stays_compressed, "is not of integers")}),
       compress_weights},
      {"integer_pools", 1,
       pool(x(dequantized_value())
                .where(commutes_with_pool,
                       "has a scale or zero point that pooling does not commute with")),
       pool_codes},
      {"integer_concats", 1,
       op(is_unary_program, {x(op(is<ir::Concat>)).where(is_quantized_concat, "is not quantised")}),
       quantize_parts},
      {"drop_requantize", 2,
       op(is_unary_program,
          {x(dequantized_value()).where(undoes_dequantize, "is not quantised as it was")}),
       use_codes},
  };
  return rules;
}

void fold_quantization(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  if (std::ranges::none_of(std::views::iota(0, graph.value_count()), [&](ValueId id) {
        const DataType type = graph.value(id).type;
        return type == s16 || (bits_of(type) <= 8 && type != boolean);
      }))
    return;
  // The views that move in front of a Dequantize meet others there.
  std::vector<Rule> rules(quantization_rules().begin(), quantization_rules().end());
  if (compilation.options.enabled("canonicalize")) rules.append_range(canonical_rules());
  // A source may yet turn out to be codes too, so weights alone are the last resort.
  Options first = compilation.options;
  first.disable.emplace("compressed_weights");
  apply_rules(compilation.graph, rules, first);
  apply_rules(compilation.graph, quantization_rules(), compilation.options);
}

}  // namespace tenon::passes
