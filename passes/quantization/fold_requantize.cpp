// Shortens programs that go from integers to codes. All the scales, zero points, biases and norms
// on the way become one factor for each integer tensor and one shift, which are computed apart, and
// once if they are constant. The rounding at the end dwarfs what regrouping the floats changes.

#include <algorithm>
#include <limits>

#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using ir::Fn;
using ir::Operand;

bool is_bytes(const ir::Value& value) {
  return value.type == DataType::u8 || value.type == DataType::s8;
}
bool is_literal(Operand operand) { return operand.kind == Operand::Kind::literal; }

// The sum of each tensor times its factor, plus the shift, and no less than the floor.
struct Linear {
  std::vector<std::pair<Operand, Operand>> terms = {};
  Operand shift = 0;
  std::optional<float> floor = {};
};

class Folder {
 public:
  Folder(ir::Rewriter& out, const ir::Node& node)
      : out_(out), node_(node), result_(out[node.outputs[0]]) {}

  std::optional<Linear> linear_form(const ir::Program& program) {
    for (const ir::Step& step : program.steps) {
      std::vector<Linear> operands;
      for (const Operand operand : step.operands()) {
        const std::optional<Linear> form = form_of(operand);
        if (!form) return std::nullopt;
        operands.push_back(*form);
      }
      const std::optional<Linear> form = apply(step.fn, operands);
      if (!form) return std::nullopt;
      steps_.push_back(*form);
    }
    return steps_.at(program.results[0]);
  }

  Operand write(ir::Formula& f, const Linear& form) {
    const auto term = [&](size_t i) {
      const auto [tensor, factor] = form.terms[i];
      return f(Fn::mul, tensor == Operand::head() ? tensor : f.input(node_.inputs[tensor.index]),
               coefficient(f, factor));
    };
    Operand sum = term(0);
    if (form.shift != 0) sum = f(Fn::add, sum, coefficient(f, form.shift));
    for (size_t i = 1; i < form.terms.size(); ++i) sum = f(Fn::add, term(i), sum);
    // Storing saturates at the lowest code anyway.
    if (!form.floor || *form.floor <= (result_.type == DataType::u8 ? 0 : -128)) return sum;
    return form.floor == 0 ? f(Fn::relu, sum)
                           : f(Fn::clamp, sum, *form.floor, std::numeric_limits<float>::infinity());
  }

 private:
  std::optional<Linear> form_of(Operand operand) {
    if (operand.kind == Operand::Kind::step) return steps_[operand.index];
    if (is_literal(operand)) return Linear{.shift = operand};
    if (operand.kind == Operand::Kind::coordinate) return std::nullopt;
    const bool is_head = operand == Operand::head();
    const ir::ValueId input = node_.inputs[is_head ? 0 : operand.index];
    if (is_bytes(out_[input]) && (is_head || out_[input].shape == result_.shape))
      return Linear{.terms = {{operand, 1}}};
    const bool small =
        out_[input].elements() == 1 || out_[input].elements() == out_[input].shape.back();
    if (is_head || !small || out_[input].elements() == result_.elements()) return std::nullopt;
    return Linear{.shift = coefficients_.input(input)};
  }

  std::optional<Linear> apply(Fn fn, const std::vector<Linear>& x) {
    const auto plus = [&](const std::optional<Linear>& a, const std::optional<Linear>& b) {
      return a && b ? sum(*a, *b) : std::nullopt;
    };
    switch (fn) {
      case Fn::add: return sum(x[0], x[1]);
      case Fn::sub: return plus(x[0], product(x[1], {.shift = -1}));
      case Fn::mul: return product(x[0], x[1]);
      case Fn::mul_add: return plus(product(x[0], x[1]), x[2]);
      case Fn::relu:
        return x[0].terms.empty() ? std::nullopt
                                  : std::optional(Linear{x[0].terms, x[0].shift,
                                                         std::max(x[0].floor.value_or(0), 0.0F)});
      default: return std::nullopt;
    }
  }

  Operand combine(Fn fn, Operand a, Operand b) {
    const Operand identity = fn == Fn::add ? 0 : 1;
    if (is_literal(a) && is_literal(b))
      return fn == Fn::add ? a.literal() + b.literal() : a.literal() * b.literal();
    if (fn == Fn::mul && a == 0) return a;
    return a == identity ? b : b == identity ? a : coefficients_(fn, a, b);
  }

  std::optional<Linear> sum(Linear a, Linear b) {
    if (b.floor ||
        std::ranges::contains(b.terms, Operand::head(), &std::pair<Operand, Operand>::first))
      std::swap(a, b);
    if (b.floor || (a.floor && (!b.terms.empty() || !is_literal(b.shift)))) return std::nullopt;
    if (a.floor) *a.floor += b.shift.literal();
    a.terms.append_range(b.terms);
    a.shift = combine(Fn::add, a.shift, b.shift);
    return a.terms.size() <= 2 ? std::optional(a) : std::nullopt;
  }

  std::optional<Linear> product(Linear a, Linear b) {
    if (!b.terms.empty()) std::swap(a, b);
    if (!b.terms.empty() || (a.floor && !(is_literal(b.shift) && b.shift.literal() > 0)))
      return std::nullopt;
    if (a.floor) *a.floor *= b.shift.literal();
    for (auto& [tensor, factor] : a.terms) factor = combine(Fn::mul, factor, b.shift);
    a.shift = combine(Fn::mul, a.shift, b.shift);
    return a;
  }

  Operand coefficient(ir::Formula& f, Operand operand) {
    if (is_literal(operand)) return operand;
    const std::vector<ir::ValueId> inputs = coefficients_.finish(operand).inputs;
    if (operand.kind == Operand::Kind::input) return f.input(inputs[0]);
    Dims shape;
    for (const ir::ValueId input : inputs) shape = broadcast(shape, out_[input].shape).value();
    return f.input(out_.add(coefficients_, operand, {DataType::f32, shape}));
  }

  ir::Rewriter& out_;
  const ir::Node& node_;
  const ir::Value& result_;
  ir::Formula coefficients_;
  std::vector<Linear> steps_;
};

}  // namespace

void fold_requantize(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  ir::Rewriter rewriter(compilation.graph);
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    const auto* eltwise = node.as<ir::Eltwise>();
    const bool is_product = ir::zero_point_of(node.op) != nullptr;
    if ((eltwise == nullptr && !is_product) || node.outputs.size() != 1 ||
        !is_bytes(graph.output_of(node)))
      continue;
    const ir::Program& program = is_product ? *ir::epilogue_of(node.op) : eltwise->steps;
    Folder folder(rewriter, node);
    const std::optional<Linear> form =
        program.steps.size() > 2 ? folder.linear_form(program) : std::nullopt;
    if (!form || form->terms.empty()) continue;

    rewriter.set_origins(node.origins);
    ir::Formula f({node.inputs.begin(),
                   node.inputs.begin() + static_cast<int64_t>(ir::operand_count(node.op))});
    const Operand result = folder.write(f, *form);
    const ir::Value& type = graph.output_of(node);
    rewriter.replace_node(
        id, {is_product ? rewriter.add(node.op, f, result, type) : rewriter.add(f, result, type)});
  }
}

}  // namespace tenon::passes
