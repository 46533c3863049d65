#include "kernels/simd/matrix/epilogue.hpp"

#include <algorithm>

#include "kernels/simd/matrix/activation.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using ir::Operand;

// The distance between the rows of an f32 tensor, if it is even and the rows are contiguous.
std::optional<int64_t> row_stride_of(const Layout& tensor) {
  const int64_t columns = tensor.shape.back();
  const std::optional<Dims> strides =
      reshaped_strides(tensor.shape, tensor.strides, {tensor.elements() / columns, columns});
  if (tensor.type != DataType::f32 || !strides || (columns > 1 && strides->back() != 1))
    return std::nullopt;
  return strides->front();
}

}  // namespace

// Takes steps from the front of the program, for as long as they come in the order of an Affine.
class Epilogue::Reader {
 public:
  Reader(Epilogue& epilogue, const Problem& problem)
      : epilogue_(epilogue),
        problem_(problem),
        output_(problem.outputs[0]),
        rest_(*ir::epilogue_of(problem.op)) {}

  ir::Program take_affine() && {
    epilogue_.scale_ = take_column_vector(Fn::mul);
    epilogue_.bias_ = take_column_vector(Fn::add);
    take_addend();
    take_bounds();
    return std::move(rest_);
  }

 private:
  const ir::Step* next(Fn fn) const {
    return !rest_.empty() && rest_.steps[0].fn == fn && rest_.can_cut_before(1) ? rest_.steps.data()
                                                                                : nullptr;
  }
  void advance() { rest_ = rest_.after_cut(1); }

  // The input that the next step combines with the head, if no later step needs it.
  std::optional<size_t> next_input(Fn fn) const {
    const ir::Step* step = next(fn);
    if (step == nullptr) return std::nullopt;
    const size_t side = step->slots[0] == Operand::head() ? 1 : 0;
    const Operand other = step->slots[side];
    if (step->slots[1 - side] != Operand::head() || other.kind != Operand::Kind::input ||
        rest_.after_cut(1).reads(other))
      return std::nullopt;
    return other.index;
  }

  std::optional<size_t> take_column_vector(Fn fn) {
    const std::optional<size_t> input = next_input(fn);
    if (!input) return std::nullopt;
    const Layout& given = problem_.inputs[*input];
    const Layout wanted =
        Layout::dense(DataType::f32, with_rank({output_.shape.back()}, given.rank()));
    if (!broadcasts_to(given.shape, wanted.shape)) return std::nullopt;
    if (!given.same_as(wanted))
      epilogue_.packings_.push_back(copy_packing(problem_, *input, wanted));
    advance();
    return input;
  }

  void take_addend() {
    const std::optional<size_t> input = next_input(Fn::add);
    if (!input || problem_.inputs[*input].shape != output_.shape) return;
    const std::optional<int64_t> stride = row_stride_of(problem_.inputs[*input]);
    if (!stride) return;
    epilogue_.addend_ = input;
    epilogue_.addend_stride_ = *stride;
    advance();
  }

  void take_bounds() {
    const auto is_literal = [](Operand operand) { return operand.kind == Operand::Kind::literal; };
    const ir::Step* step = next(Fn::relu) != nullptr ? next(Fn::relu) : next(Fn::clamp);
    if (step == nullptr || step->slots[0] != Operand::head() ||
        !std::ranges::all_of(step->operands().subspan(1), is_literal))
      return;
    epilogue_.bounds_.low = step->fn == Fn::relu ? 0 : step->slots[1].literal();
    if (step->fn == Fn::clamp) epilogue_.bounds_.high = step->slots[2].literal();
    advance();
  }

  Epilogue& epilogue_;
  const Problem& problem_;
  const Layout& output_;
  ir::Program rest_;
};

std::string Epilogue::refusal(const Problem& problem) {
  return Runner::refusal(epilogue_nest(problem));
}

Epilogue::Epilogue(const Problem& problem, int64_t tile_columns, bool activates)
    : tile_columns_(tile_columns) {
  const ir::Program rest = Reader(*this, problem).take_affine();
  const std::optional<int64_t> stride = row_stride_of(problem.outputs[0]);
  if (stride && activates && problem.outputs.size() == 1 && rest.steps.size() == 1 &&
      rest.steps[0].slots[0] == Operand::head())
    activation_ = activation_function(problem.target.isa, rest.steps[0].fn);
  if (stride && (rest.empty() || activation_ != nullptr)) {
    output_stride_ = *stride;
    return;
  }
  Nest nest(rest, problem.outputs[0].shape, problem.inputs, problem.outputs);
  nest.keep_columns();
  rest_.emplace(rest, std::move(nest), Extent{ceil_div(2048, tile_columns), tile_columns},
                problem.target.isa, tile_columns);
}

std::vector<size_t> Epilogue::overwritable() const {
  std::vector<size_t> inputs;
  if (addend_) inputs.push_back(*addend_);
  if (!rest_) return inputs;
  for (const Stream& stream : rest_->nest().streams)
    if (stream.role == Stream::Role::input) inputs.push_back(stream.index);
  return inputs;
}

Affine Epilogue::affine(const Arguments& arguments, int64_t row, int64_t column) const {
  Affine affine = bounds_;
  if (scale_) affine.scale = arguments.input<float>(*scale_) + column;
  if (bias_) affine.bias = arguments.input<float>(*bias_) + column;
  if (addend_)
    affine.addend = {
        static_cast<float*>(arguments.inputs[*addend_]) + (row * addend_stride_) + column,
        addend_stride_};
  return affine;
}

}  // namespace tenon::kernels::simd
