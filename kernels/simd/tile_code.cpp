#include "kernels/simd/tile_code.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "kernels/simd/chaining.hpp"
#include "kernels/simd/idioms.hpp"

namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using ir::Operand;
using Place = TileCode::Place;

// Translates in two stages: steps become instructions on numbered values, and then the values
// get places, with workspace reused so that a tile's work stays in the L1 cache.
class Translator {
 public:
  Translator(TileCode& code, const Nest& nest, Extent tile, Isa isa, int64_t head_stride)
      : code_(code),
        nest_(nest),
        tile_(tile),
        isa_(isa),
        head_(fixed({TileCode::head_base, 0, head_stride, 1}, true)) {}

  void translate(const ir::Program& program) {
    // Broadcast inputs come first, so that they do not break a chain.
    for (int i = 0; i < std::ssize(nest_.streams); ++i) {
      const Stream& stream = nest_.streams[i];
      const bool broadcast =
          stream.column_stride() == 0 || (stream.row_stride() == 0 && nest_.rows() > 1);
      if (stream.role == Stream::Role::coordinate ||
          (stream.role == Stream::Role::input && broadcast))
        load(i);
    }
    for (const std::vector<Idiom>& idioms : find_idioms(program, nest_, isa_)) {
      const size_t index = steps_.size();
      const std::optional<int> value = first_that_fits(idioms);
      steps_.push_back(value ? *value : step(program, index));
    }
    std::vector<int> results;
    for (const int result : program.results) results.push_back(steps_[result]);
    if (program.empty()) results.push_back(head_);
    drop_unused(results);
    if (!has_outputs()) replace_head(results[0]);
    for (size_t i = 0; i < results.size() && has_outputs(); ++i) store(results, i);
    assign_places();
  }

 private:
  static constexpr int merged_into_next = -1;
  static constexpr float highest = std::numeric_limits<float>::max();

  struct Value {
    bool by_row;
    bool by_column;
    std::optional<Place> place = {};
    size_t last_use = 0;
  };
  struct Exponentials {
    int top;
    int weights;
    int sum;
  };
  struct Pending {
    TileCode::Instruction instruction;
    std::vector<int> values;  // The result, if there is one, then the operands.
  };

  int new_value(bool by_row, bool by_column) {
    values_.push_back({by_row, by_column});
    return static_cast<int>(values_.size()) - 1;
  }

  int fixed(Place place, bool by_row) {
    const int value = new_value(by_row, place.step != 0);
    values_[value].place = place;
    return value;
  }

  // `shape` is the value whose variation says how much of a tile the instruction covers.
  int emit(TileCode::Instruction instruction, std::vector<int> values, const Value& shape) {
    instruction.all_rows = shape.by_row;
    instruction.columns = shape.by_column ? 0 : widest;
    instruction.place_count = values.size();
    return pending_.emplace_back(instruction, std::move(values)).values.front();
  }

  int literal(float number) {
    code_.literals.emplace_back().copies.fill(number);
    return fixed({TileCode::literals_base, (std::ssize(code_.literals) - 1) * widest, 0, 0}, false);
  }

  int find_stream(Stream::Role role, int index) const {
    const auto found = std::ranges::find_if(nest_.streams, [&](const Stream& stream) {
      return stream.role == role && stream.index == index;
    });
    return static_cast<int>(found - nest_.streams.begin());
  }

  // Contiguous f32 is used where it lies.
  std::optional<Place> in_memory(int index) const {
    const Stream& stream = nest_.streams[index];
    if (stream.role == Stream::Role::coordinate || stream.type != DataType::f32 ||
        stream.column_stride() != 1)
      return std::nullopt;
    return TileCode::place_of(nest_, index);
  }

  int load(int index) {
    if (loaded_.contains(index)) return loaded_[index];
    const Stream& stream = nest_.streams[index];
    if (const auto place = in_memory(index))
      return loaded_[index] = fixed(*place, stream.row_stride() != 0);
    const int value = new_value(stream.row_stride() != 0, stream.column_stride() != 0);
    const TileTransfer transfer = stream.role == Stream::Role::coordinate
                                      ? offsets_function(isa_)
                                      : load_function(isa_, stream.type);
    return loaded_[index] = emit({.transfer = transfer, .stream = index}, {value}, values_[value]);
  }

  int operand(Operand operand) {
    switch (operand.kind) {
      case Operand::Kind::literal: return literal(operand.literal());
      case Operand::Kind::step: return steps_[operand.index];
      case Operand::Kind::input: return load(find_stream(Stream::Role::input, operand.index));
      case Operand::Kind::coordinate:
        return load(find_stream(Stream::Role::coordinate, operand.index));
      case Operand::Kind::head: break;
    }
    return head_;
  }

  int apply(Fn fn, std::vector<int> operands) {
    const auto any = [&](bool Value::* varies) {
      return std::ranges::any_of(operands, [&](int value) { return values_[value].*varies; });
    };
    const int result = new_value(any(&Value::by_row), any(&Value::by_column));
    operands.insert(operands.begin(), result);
    return emit({.function = pointwise_function(isa_, fn), .pointwise = fn}, std::move(operands),
                values_[result]);
  }

  int fold(Fold kind, int x, std::optional<int> centre = {}) {
    const bool along_row = nest_.folds == Along::row;
    const int result = new_value(along_row, !along_row);
    return emit({.function = fold_function(isa_, kind, *nest_.folds)},
                {result, x, centre.value_or(x)}, {true, true});
  }

  // A second pass corrects the first, so that copies of one number have exactly that mean.
  int mean(int x) {
    const int share = literal(
        1.0F / static_cast<float>(nest_.folds == Along::row ? nest_.columns() : nest_.rows()));
    const int rough = apply(Fn::mul, {fold(Fold::sum, x), share});
    return apply(Fn::mul_add, {fold(Fold::centred_sum, x, rough), share, rough});
  }

  // Softmax and log_sum_exp of one value share these.
  const Exponentials& exponentials(int x) {
    if (!exponentials_.contains(x)) {
      const int top = apply(Fn::max, {fold(Fold::largest, x), literal(-highest)});
      const int weights = apply(Fn::exp, {apply(Fn::sub, {x, top})});
      exponentials_[x] = {top, weights, fold(Fold::sum, weights)};
    }
    return exponentials_[x];
  }

  int exponential_line(Fn fn, int x) {
    const auto [top, weights, sum] = exponentials(x);
    if (fn == Fn::log_sum_exp)
      return apply(Fn::select, {apply(Fn::greater, {top, literal(highest)}), top,
                                apply(Fn::add, {top, apply(Fn::log, {sum})})});
    // The sum is below 1 only for a row of all -inf, whose weights are zeros.
    const int divisor = fn == Fn::softmax ? sum : apply(Fn::max, {sum, literal(1)});
    return apply(Fn::mul, {weights, apply(Fn::div, {literal(1), divisor})});
  }

  bool fits(int value, Varies varies) const {
    if (value == merged_into_next) return false;
    const bool by_column = varies == Varies::by_column || varies == Varies::only_by_column;
    const bool may_vary_by_row = varies == Varies::by_column || varies == Varies::only_by_row;
    return values_[value].by_column == by_column && (may_vary_by_row || !values_[value].by_row);
  }

  std::optional<int> first_that_fits(const std::vector<Idiom>& idioms) {
    for (const Idiom& idiom : idioms) {
      std::vector<int> values;
      for (const auto& [each, varies] : idiom.operands)
        if (const int value = operand(each); fits(value, varies)) values.push_back(value);
      if (values.size() < idiom.operands.size()) continue;
      const bool along_row = nest_.folds == Along::row;
      values.insert(values.begin(), new_value(along_row, !along_row || !idiom.folds));
      if (idiom.companion)
        values.push_back(companions_[*idiom.companion] = new_value(along_row, !along_row));
      code_.has_idioms = true;
      return emit({.function = idiom.function}, std::move(values), {true, true});
    }
    return std::nullopt;
  }

  // If this step and the next make one multiply-add: which operand of the next is the addend.
  static std::optional<size_t> addend_after(const ir::Program& program, size_t index) {
    const auto is_product = [&](Operand operand) { return operand == Operand::step(index); };
    if (program.steps[index].fn != Fn::mul || index + 1 == program.steps.size() ||
        program.steps[index + 1].fn != Fn::add)
      return std::nullopt;
    auto uses = std::ranges::count(program.results, static_cast<int>(index));
    for (const ir::Step& later : program.steps)
      uses += std::ranges::count_if(later.operands(), is_product);
    const auto next = program.steps[index + 1].operands();
    if (uses != 1 || std::ranges::none_of(next, is_product)) return std::nullopt;
    return is_product(next[0]) ? 1 : 0;
  }

  int step(const ir::Program& program, size_t index) {
    if (companions_.contains(index)) return companions_[index];
    const ir::Step& current = program.steps[index];
    if (addend_after(program, index)) return merged_into_next;
    if (index > 0 && steps_.back() == merged_into_next) {
      const size_t addend = addend_after(program, index - 1).value_or(0);
      const auto factors = program.steps[index - 1].operands();
      return apply(Fn::mul_add,
                   {operand(factors[0]), operand(factors[1]), operand(current.slots[addend])});
    }
    std::vector<int> operands;
    for (const Operand each : current.operands()) operands.push_back(operand(each));
    switch (current.fn) {
      case Fn::copy: return operands[0];
      case Fn::div: return divide(program, current, operands[0], operands[1]);
      case Fn::sum: return fold(Fold::sum, operands[0]);
      case Fn::product: return fold(Fold::product, operands[0]);
      case Fn::largest: return fold(Fold::largest, operands[0]);
      case Fn::smallest: return fold(Fold::smallest, operands[0]);
      case Fn::mean: return mean(operands[0]);
      case Fn::softmax:
      case Fn::softmax_or_zero:
      case Fn::log_sum_exp: return exponential_line(current.fn, operands[0]);
      default:
        return rounds_as_stored(program, index) ? operands[0]
                                                : apply(current.fn, std::move(operands));
    }
  }

  // A square root is never so small or so large that its reciprocal would overflow.
  int divide(const ir::Program& program, const ir::Step& step, int dividend, int divisor) {
    const bool by_root = step.slots[1].kind == Operand::Kind::step &&
                         program.steps[step.slots[1].index].fn == Fn::sqrt;
    const bool saves_work = values_[dividend].by_column && !values_[divisor].by_column;
    return by_root && saves_work ? apply(Fn::mul, {dividend, apply(Fn::div, {literal(1), divisor})})
                                 : apply(Fn::div, {dividend, divisor});
  }

  bool rounds_as_stored(const ir::Program& program, size_t index) const {
    const Fn fn = program.steps[index].fn;
    const DataType stored = has_outputs() ? nest_.streams[0].type : DataType::f32;
    return program.results == std::vector{static_cast<int>(index)} &&
           ((fn == Fn::to_bf16 && stored == DataType::bf16) ||
            (fn == Fn::to_f16 && stored == DataType::f16));
  }

  // Outputs are written only after every input has been read, so an output may be an input.
  void store(const std::vector<int>& results, size_t output) {
    const int index = find_stream(Stream::Role::output, static_cast<int>(output));
    const Stream& stream = nest_.streams[index];
    const Value extent{stream.row_stride() != 0, stream.column_stride() != 0};
    Value& result = values_[results[output]];
    const bool just_computed = !result.place && last_function() == results[output] &&
                               std::ranges::count(results, results[output]) == 1;
    if (just_computed && result.by_column &&
        (result.by_row == extent.by_row || nest_.rows() == 1) && in_memory(index)) {
      result.place = in_memory(index);
      return;
    }
    emit({.transfer = store_function(isa_, stream.type), .stream = index}, {results[output]},
         extent);
    pending_.back().instruction.columns = extent.by_column ? 0 : 1;
  }

  bool has_outputs() const {
    return !nest_.streams.empty() && nest_.streams[0].role == Stream::Role::output;
  }

  void replace_head(int result) {
    Value& value = values_[result];
    if (!value.place && value.by_row && value.by_column && last_function() == result)
      value.place = values_[head_].place;
    else if (result != head_)
      emit({.function = pointwise_function(isa_, Fn::copy), .pointwise = Fn::copy}, {head_, result},
           values_[head_]);
  }

  int last_function() const {
    const auto found = std::find_if(pending_.rbegin(), pending_.rend(), [](const Pending& each) {
      return each.instruction.function != nullptr;
    });
    return found == pending_.rend() ? -1 : found->values.front();
  }

  // An idiom leaves behind the instructions of the steps that it covers.
  void drop_unused(const std::vector<int>& results) {
    std::set<int> used(results.begin(), results.end());
    for (const Pending& each : std::views::reverse(pending_))
      if (used.contains(each.values.front())) used.insert(each.values.begin(), each.values.end());
    std::erase_if(pending_,
                  [&](const Pending& each) { return !used.contains(each.values.front()); });
  }

  void assign_places() {
    for (size_t now = 0; now < pending_.size(); ++now)
      for (const int value : pending_[now].values) values_[value].last_use = now;
    std::map<std::pair<bool, bool>, std::vector<Place>> free;
    const auto release = [&](Value& value, size_t now) {
      if (value.place && value.place->base == TileCode::workspace_base && value.last_use == now) {
        free[{value.by_row, value.by_column}].push_back(*value.place);
        value.last_use = pending_.size();
      }
    };
    const auto allocate = [&](Value& value) {
      std::vector<Place>& reusable = free[{value.by_row, value.by_column}];
      if (reusable.empty()) {
        const int64_t width = value.by_column ? round_up(tile_.columns, widest) : widest;
        reusable.push_back({TileCode::workspace_base, code_.workspace_floats,
                            value.by_row ? width : 0, value.by_column ? 1 : 0});
        code_.workspace_floats += width * (value.by_row ? tile_.rows : 1);
      }
      value.place = reusable.back();
      reusable.pop_back();
    };
    for (size_t now = 0; now < pending_.size(); ++now) {
      auto& [instruction, values] = pending_[now];
      Value& first = values_[values.front()];
      // A full tile may overwrite its operand. A fold, whose result is smaller, must not.
      if (first.by_row && first.by_column)
        for (const int value : std::span(values).subspan(1)) release(values_[value], now);
      for (const int value : values)
        if (!values_[value].place) allocate(values_[value]);
      for (size_t i = 0; i < values.size(); ++i) {
        instruction.places.at(i) = *values_[values[i]].place;
        release(values_[values[i]], now);
      }
      code_.instructions.push_back(instruction);
    }
  }

  TileCode& code_;
  const Nest& nest_;
  Extent tile_;
  Isa isa_;
  std::vector<Value> values_;
  int head_;
  std::vector<int> steps_;
  std::map<int, int> loaded_;
  std::map<size_t, int> companions_;
  std::map<int, Exponentials> exponentials_;
  std::vector<Pending> pending_;
};

}  // namespace

TileCode::TileCode(const ir::Program& program, const Nest& nest, Extent tile, Isa isa,
                   int64_t head_stride) {
  Translator(*this, nest, tile, isa, head_stride).translate(program);
  steps = std::max(instructions.size(), has_idioms ? program.steps.size() : 0);
  form_chains(*this, nest, tile, isa);
}

}  // namespace tenon::kernels::simd
