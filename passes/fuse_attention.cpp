// Makes one op of a matmul, a softmax of any pointwise function of it, and a second matmul. The
// graph's own scale, masks and layouts carry over as they are, in the program and the strides.

#include <algorithm>

#include "passes/merging.hpp"
#include "passes/passes.hpp"
#include "patterns/vocabulary.hpp"

namespace tenon::passes {
namespace {

using namespace patterns;
using ir::Fn;
using ir::ValueId;

constexpr Capture products{"products"};
constexpr Capture weights{"weights"};

bool is_product(const ir::Node& node) { return is<ir::Matmul, ir::CompressedMatmul>(node); }
bool is_float(DataType type) { return bits_of(type) > 8 && type != DataType::s16; }
bool is_of_floats(const Match& m, ValueId id) {
  return is_float(m.graph().input_of(*m.graph().producer_of(id), 0).type);
}

// The step of a program that is pointwise but for a softmax at its end, and a cast of that.
std::optional<size_t> softmax_step(const ir::Program& program) {
  size_t last = program.steps.size() - 1;
  if (program.results != std::vector{static_cast<int>(last)}) return std::nullopt;
  const auto casts = [&](const ir::Step& step) {
    return (step.fn == Fn::to_bf16 || step.fn == Fn::to_f16) &&
           step.slots[0] == ir::Program::before(last);
  };
  while (last > 0 && casts(program.steps[last])) --last;
  const Fn fn = program.steps[last].fn;
  const bool fits =
      (fn == Fn::softmax || fn == Fn::softmax_or_zero) &&
      std::ranges::all_of(std::span(program.steps).first(last), ir::is_pointwise, &ir::Step::fn);
  return fits ? std::optional(last) : std::nullopt;
}

bool is_softmax_over_keys(const ir::Node& node) {
  const auto* eltwise = node.as<ir::Eltwise>();
  return eltwise != nullptr && eltwise->axis == -1 && softmax_step(eltwise->steps);
}

bool keeps_its_shape(const Match& m, ValueId /*root*/) {
  const Dims& scores = m.value(products).shape;
  return m.value(weights).shape == scores &&
         slice(scores, 0, -1) == slice(m.result().shape, 0, -1) &&
         is_float(m.value(products).type) && std::ranges::count(m.root().inputs, m[weights]) == 1;
}

bool has_one_arithmetic(const Match& m, ValueId /*root*/) {
  return m.graph().input_of(m.producer(products), 0).type == m.value(weights).type;
}

// The kernel widens 16-bit floats as it reads them, which saves a pass over memory.
ValueId before_widening(const ir::Graph& graph, ValueId id) {
  const ir::Node* producer = graph.producer_of(id);
  const auto* eltwise = producer != nullptr ? producer->as<ir::Eltwise>() : nullptr;
  if (eltwise == nullptr || eltwise->steps != ir::copy_op().steps) return id;
  const ir::Value& narrow = graph.input_of(*producer, 0);
  const bool widens = (narrow.type == DataType::bf16 || narrow.type == DataType::f16) &&
                      graph.value(id).type == DataType::f32 &&
                      graph.value(id).shape == narrow.shape;
  return widens ? producer->inputs[0] : id;
}

// The right side of a product, with scales and zeros.
std::vector<ValueId> right_side(ir::Rewriter& out, const ir::Node& product) {
  if (is<ir::CompressedMatmul>(product))
    return {product.inputs[1], product.inputs[2], product.inputs[3]};
  const auto number = [&](float value) {
    return out.add(ir::Literal{{value}}, {}, {DataType::f32, {}});
  };
  return {before_widening(out.graph(), product.inputs[1]), number(1), number(0)};
}

Replacement make_attention(ir::Rewriter& out, const Match& m) {
  const ir::Node& first = m.producer(products);
  std::vector<ValueId> operands{before_widening(out.graph(), first.inputs[0])};
  for (const ir::Node* product : {&first, &m.root()})
    for (const ValueId input : right_side(out, *product)) operands.push_back(input);

  ir::Node up_to_softmax = m.producer(weights);
  ir::Program& steps = std::get<ir::Eltwise>(up_to_softmax.op).steps;
  const size_t softmax = *softmax_step(steps);
  const bool zero_if_masked =
      std::exchange(steps.steps[softmax].fn, Fn::copy) == Fn::softmax_or_zero;
  steps.results = {static_cast<int>(softmax)};
  ir::Formula f(operands);
  auto [scores, inputs] = f.finish(merge_programs(f, out.graph(), first, up_to_softmax)[0]);

  const ir::Program& post = *ir::epilogue_of(m.root().op);
  const ValueId result =
      out.add(ir::Attention{std::move(scores), zero_if_masked}, std::move(inputs),
              {post.empty() ? m.result().type : DataType::f32, m.result().shape});
  if (post.empty()) return {result};
  ir::Formula rest;
  return {out.add(rest, rest.include(post, m.root().inputs, rest.input(result))[0], m.result())};
}

}  // namespace

std::span<const Rule> attention_rules() {
  const Pattern scores = products(op(is_product)).where(is_of_floats, "is a product of integers");
  static const std::vector<Rule> rules{
      {"tiled_attention", 1,
       op(is_product, {weights(op(is_softmax_over_keys, {scores}, Pattern::Operands::anywhere))})
           .where(keeps_its_shape, "has more rows than the scores, or fewer")
           .where(has_one_arithmetic, "multiplies in another type than the scores do"),
       make_attention},
  };
  return rules;
}

void fuse_attention(Compilation& compilation) {
  apply_rules(compilation.graph, attention_rules(), compilation.options);
}

}  // namespace tenon::passes
