// Fuses pointwise work into the op that feeds it, or into one program.

#include <algorithm>

#include "passes/lowering/handlers.hpp"
#include "passes/merging.hpp"
#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using namespace patterns;
using ir::Fn;
using ir::Formula;
using ir::Operand;
using ir::ValueId;

constexpr Capture x{"x"};

Formula epilogue_formula(const ir::Node& node) {
  return Formula({node.inputs.begin(),
                  node.inputs.begin() + static_cast<int64_t>(ir::operand_count(node.op))});
}

Replacement make_swish(ir::Rewriter& out, const Match& m) {
  Formula f;
  return {out.add(f, f(Fn::swish, f.input(m[x])), m.result())};
}

// Coordinates cost nothing to compute, so each user gets its own.

bool is_coordinate(const ir::Node& node) {
  const auto* eltwise = node.as<ir::Eltwise>();
  return eltwise != nullptr && node.outputs.size() == 1 && eltwise->steps.steps.size() == 1 &&
         eltwise->steps.steps[0].fn == Fn::copy && eltwise->steps.reads(Operand::Kind::coordinate);
}

bool fills_pointwise_user(const Match& m, ValueId id) {
  return is_pointwise(m.root()) && m.graph().value(id).shape == m.result().shape;
}

Replacement inline_coordinate(ir::Rewriter& out, const Match& m) {
  Formula f;
  std::vector<Operand> results = merge_programs(f, out.graph(), m.producer(x), m.root());
  results.pop_back();
  return out.add_node(f, results, out.graph().output_types(m.root()));
}

// Batch norm: (x w + bias - mean) scale + shift is x (w scale) + a new bias.

bool is_normalization(const ir::Node& node) {
  static const ir::Program program = [] {
    Formula f;
    const std::array operands{f.input(0), f.input(1), f.input(2), f.input(3)};
    return f.finish(lowering::normalize(f, operands[0], operands[1], operands[2], operands[3]))
        .program;
  }();
  return is<ir::Eltwise>(node) && node.as<ir::Eltwise>()->steps == program;
}

bool has_bias_at_most(const ir::Node& node) {
  const ir::Program bias{{{Fn::add, {Operand::head(), Operand::input(2)}}}, {0}};
  return ir::epilogue_of(node.op)->empty() || *ir::epilogue_of(node.op) == bias;
}

bool folds_into_constants(const Match& m, ValueId product) {
  const ir::Graph& graph = m.graph();
  const ir::Node& producer = *graph.producer_of(product);
  const auto is_channel_vector = [&](ValueId id) {
    return graph.value(id).constant && graph.value(id).shape == Dims{m.result().shape.back()};
  };
  const ir::Value& weights = graph.input_of(producer, 1);
  // Scaled weights of a narrower type would be rounded again.
  return weights.constant && weights.type == DataType::f32 &&
         graph.value(product).shape == m.result().shape && has_bias_at_most(producer) &&
         std::ranges::all_of(std::span(producer.inputs).subspan(2), is_channel_vector) &&
         std::ranges::all_of(std::span(m.root().inputs).subspan(1), is_channel_vector);
}

Replacement fold_batch_norm(ir::Rewriter& out, const Match& m) {
  const ir::Node& product = m.producer(x);
  const std::vector<ValueId>& norm = m.root().inputs;

  Formula scaled;
  const Operand old_weights = scaled.input(product.inputs[1]);
  const ValueId weights =
      out.add(scaled, scaled(Fn::mul, old_weights, scaled.input(norm[2])), out[product.inputs[1]]);

  Formula shifted;
  const std::array operands{product.inputs.size() > 2 ? shifted.input(product.inputs[2]) : 0,
                            shifted.input(norm[1]), shifted.input(norm[2]), shifted.input(norm[3])};
  const ValueId bias =
      out.add(shifted, shifted.include(m.root().as<ir::Eltwise>()->steps, operands)[0],
              {DataType::f32, out[norm[1]].shape});

  Formula f({product.inputs[0], weights});
  return {out.add(product.op, f, f(Fn::add, Operand::head(), f.input(bias)), m.result())};
}

// Any other pointwise work.

bool takes_epilogue(const ir::Node& node) { return ir::epilogue_of(node.op) != nullptr; }

bool can_merge(const Match& m, ValueId id) {
  return obstacle_to_merging(m.graph(), *m.graph().producer_of(id), m.root()).empty();
}

Replacement append_to_epilogue(ir::Rewriter& out, const Match& m) {
  Formula f = epilogue_formula(m.producer(x));
  return {out.add(m.producer(x).op, f, merge_programs(f, out.graph(), m.producer(x), m.root())[0],
                  m.result())};
}

Replacement merge_with_producer(ir::Rewriter& out, const Match& m) {
  return merge_eltwise(out, m.value(x).producer, m.root_id());
}

// Work that cannot join its user is done only for the positions that differ.

Dims varying_shape(const ir::Graph& graph, const ir::Node& node) {
  const Dims& full = graph.output_of(node).shape;
  Dims shape(full.size(), 1);
  for (const ValueId input : node.inputs)
    shape = broadcast(shape, graph.value(input).shape).value();
  for (int64_t axis = -rank_of(full); axis < 0; ++axis)
    if (node.as<ir::Eltwise>()->steps.reads(Operand::coordinate(axis)))
      shape.end()[axis] = full.end()[axis];
  return shape;
}

bool repeats_itself(const Match& m, ValueId id) {
  const ir::Node& producer = *m.graph().producer_of(id);
  return is_pointwise(m.root()) && is_pointwise(producer) && producer.outputs.size() == 1 &&
         !is_coordinate(producer) && !can_merge(m, id) &&
         element_count(varying_shape(m.graph(), producer)) < m.graph().value(id).elements();
}

Replacement shrink_to_broadcast(ir::Rewriter& out, const Match& m) {
  const ir::Node& producer = m.producer(x);
  const ValueId small =
      out.add(producer.op, producer.inputs, {m.value(x).type, varying_shape(m.graph(), producer)});
  std::vector<ValueId> inputs = m.root().inputs;
  std::ranges::replace(inputs, m[x], small);
  return out.add_node(m.root().op, inputs, out.graph().output_types(m.root()));
}

// Once its user is an epilogue, a conversion could no longer join it.
bool widens(const Match& m, ValueId id) {
  const ir::Node& producer = *m.graph().producer_of(id);
  return is_pointwise(producer) && !producer.inputs.empty() &&
         bits_of(m.graph().input_of(producer, 0).type) <= 8 && can_merge(m, id);
}

Pattern eltwise_after(Pattern producer) {
  return op(is<ir::Eltwise>, {x(std::move(producer))}, Pattern::Operands::anywhere);
}

}  // namespace

std::span<const Rule> fusion_rules() {
  constexpr std::string_view cannot_merge = "cannot share a program with its user";
  static const std::vector<Rule> rules{
      {"inline_coordinates", 5,
       eltwise_after(
           shared(op(is_coordinate)).where(fills_pointwise_user, "is broadcast by its user")),
       inline_coordinate},
      {"shrink_to_broadcast", 4,
       eltwise_after(shared(op(is<ir::Eltwise>)).where(repeats_itself, "varies on every axis")),
       shrink_to_broadcast},
      {"swish", 4, swish(x), make_swish},
      {"fold_batch_norm", 3,
       op(is_normalization,
          {x(one_of({convolution(), op(is<ir::Deconvolution>), matmul()}))
               .where(folds_into_constants, "has no f32 constants to fold into")}),
       fold_batch_norm},
      {"merge_conversions", 3, eltwise_after(op(is<ir::Eltwise>).where(widens, "is no conversion")),
       merge_with_producer},
      {"post_ops", 2,
       post_op(x(op(takes_epilogue)))
           .where([](const Match& m,
                     ValueId) { return is<ir::Eltwise>(m.root()) && can_merge(m, m[x]); },
                  cannot_merge),
       append_to_epilogue},
      {"merge_programs", 1, eltwise_after(op(is<ir::Eltwise>).where(can_merge, cannot_merge)),
       merge_with_producer},
  };
  return rules;
}

void fuse(Compilation& compilation) {
  apply_rules(compilation.graph, fusion_rules(), compilation.options);
}

}  // namespace tenon::passes
