#include "kernels/simd/attention/scoring.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using ir::Operand;

// With no output, the runner leaves the scores in the tile.
Nest nest_for(const ir::Program& program, const Problem& problem, const Dims& shape) {
  Nest nest(program, shape, problem.inputs, {});
  nest.keep_columns();
  return nest;
}

Runner runner_for(const ir::Program& program, const Problem& problem, const Dims& shape,
                  Extent tile) {
  return {program,
          nest_for(program, problem, shape),
          {8, tile.columns},
          problem.target.isa,
          tile.columns};
}

}  // namespace

// Peels steps off the result, back towards the head.
class Scoring::Reader {
 public:
  Reader(Scoring& scoring, const Problem& problem)
      : scoring_(scoring),
        problem_(problem),
        program_(problem.as<ir::Attention>().scores),
        value(ir::Program::before(program_.steps.size())) {}

  // select(last visible key >= this key, value, fill)
  void peel_causal_mask() {
    const ir::Step* select = step_of(value, Fn::select);
    const ir::Step* compare =
        select != nullptr ? step_of(select->slots[0], Fn::greater_equal) : nullptr;
    if (compare == nullptr || compare->slots[1] != Operand::coordinate(-1) ||
        !is_computed(select->slots[1]))
      return;
    const std::optional<Number> last = compare->slots[0] == Operand::coordinate(-2)
                                           ? Number{compare->slots[0]}
                                           : number(compare->slots[0], true);
    const std::optional<Number> fill = number(select->slots[2], false);
    if (!last || !fill) return;
    scoring_.last_visible_ = last;
    scoring_.fill_ = fill;
    value = select->slots[1];
  }

  void peel_added_mask() {
    peel(Fn::add, [&](Operand other) {
      if (other.kind != Operand::Kind::input) return false;
      const Dims strides = strides_of(other);
      if (problem_.inputs[other.index].type != DataType::f32 || strides.back() != 1) return false;
      scoring_.mask_ = other.index;
      scoring_.mask_strides_ = strides;
      return true;
    });
  }

  void peel_scale() {
    const auto take = [&](Operand other) {
      return (scoring_.scale_ = number(other, false)).has_value();
    };
    if (!peel(Fn::mul, take)) scoring_.divides_ = peel(Fn::div, take);
  }

 private:
  static bool is_computed(Operand operand) {
    return operand.kind == Operand::Kind::step || operand == Operand::head();
  }

  const ir::Step* step_of(Operand operand, Fn fn) const {
    return operand.kind == Operand::Kind::step && program_.steps[operand.index].fn == fn
               ? &program_.steps[operand.index]
               : nullptr;
  }

  bool peel(Fn fn, const auto& take) {
    const ir::Step* step = step_of(value, fn);
    if (step == nullptr) return false;
    const size_t side = is_computed(step->slots[0]) || fn == Fn::div ? 0 : 1;
    if (!is_computed(step->slots[side]) || !take(step->slots[1 - side])) return false;
    value = step->slots[side];
    return true;
  }

  Dims strides_of(Operand input) const {
    const Layout& layout = problem_.inputs[input.index];
    return broadcast_strides(layout.shape, layout.strides, rank_of(scoring_.rows_) + 1);
  }

  std::optional<Number> number(Operand operand, bool may_vary_by_row) const {
    if (operand.kind == Operand::Kind::literal) return Number{operand};
    if (operand.kind != Operand::Kind::input) return std::nullopt;
    const Layout& layout = problem_.inputs[operand.index];
    if (may_vary_by_row ? strides_of(operand).back() != 0 : layout.elements() != 1)
      return std::nullopt;
    return Number{operand, load_function(problem_.target.isa, layout.type), strides_of(operand)};
  }

  Scoring& scoring_;
  const Problem& problem_;
  const ir::Program& program_;

 public:
  Operand value;
};

std::string Scoring::refusal(const Problem& problem, const Dims& shape) {
  return Runner::refusal(nest_for(problem.as<ir::Attention>().scores, problem, shape));
}

Scoring::Scoring(const Problem& problem, const Dims& shape, Extent tile)
    : rows_(slice(shape, 0, -1)),
      keys_(shape.back()),
      whole_(runner_for(problem.as<ir::Attention>().scores, problem, shape, tile)) {
  Reader reader(*this, problem);
  reader.peel_causal_mask();
  const Operand before_causal = reader.value;
  reader.peel_added_mask();
  reader.peel_scale();
  if (reader.value == Operand::head()) return;
  ir::Program program = problem.as<ir::Attention>().scores;
  program.steps.resize(before_causal.index + 1);
  program.results = {before_causal.index};
  before_causal_ = runner_for(program, problem, shape, tile);
}

float Scoring::Number::at(const Arguments& arguments, int64_t row, const Dims& rows) const {
  if (operand.kind == Operand::Kind::literal) return operand.literal();
  if (operand.kind == Operand::Kind::coordinate) return static_cast<float>(row % rows.back());
  std::array<float, widest> copies{};
  load({copies.data(), 0}, {arguments.inputs[operand.index], offset_of(row, rows, strides), 0, 0},
       {1, 1});
  return copies[0];
}

Scoring::Plan Scoring::plan(const Arguments& arguments) const {
  const bool causal =
      fill_ && fill_->at(arguments, 0, rows_) == -std::numeric_limits<float>::infinity();
  if (fill_ && !causal) return {.runner = &whole_};
  if (before_causal_) return {.runner = &*before_causal_, .causal = causal};
  const float given = scale_ ? scale_->at(arguments, 0, rows_) : 1;
  const float scale = divides_ ? 1 / given : given;
  if (!std::isnormal(scale)) return {.runner = &whole_};
  return {
      .scale = scale, .mask = mask_ ? arguments.input<float>(*mask_) : nullptr, .causal = causal};
}

void Scoring::view(const Arguments& arguments, const Plan& plan, Range rows,
                   ScoreRow* views) const {
  std::fill_n(views, rows.size(), ScoreRow{nullptr, keys_});
  if (plan.mask != nullptr)
    for_each_row(rows, rows_, mask_strides_,
                 [&](int64_t i, int64_t offset) { views[i].mask = plan.mask + offset; });
  for (int64_t i = 0; i < rows.size() && plan.causal; ++i) {
    const float last = last_visible_->at(arguments, rows.begin + i, rows_);
    views[i].visible =
        last >= 0 ? static_cast<int64_t>(std::min(last, static_cast<float>(keys_ - 1))) + 1 : 0;
  }
}

}  // namespace tenon::kernels::simd
