#include "kernels/dnnl/post_ops.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::kernels::onednn {
namespace {

using dnnl::algorithm;
using ir::Fn;
using ir::Operand;

class Taker {
 public:
  Taker(const Problem& problem, const Recipe& recipe, const Layout& result)
      : problem_(problem), recipe_(recipe), result_(result), post_(*ir::epilogue_of(problem.op)) {}

  PostOps take(size_t most) && {
    constexpr size_t longest = 16;
    while (taken_.steps < std::min({most, longest, post_.steps.size()}) &&
           post_.can_cut_before(taken_.steps + 1) && take_step(post_.steps[taken_.steps]))
      ++taken_.steps;
    return std::move(taken_);
  }

 private:
  bool take_step(const ir::Step& step) {
    const Operand previous = ir::Program::before(taken_.steps);
    const bool swapped = step.slots[0] != previous && (step.fn == Fn::add || step.fn == Fn::mul);
    const Operand other = step.slots[swapped ? 0 : 1];
    if (step.slots[swapped ? 1 : 0] != previous) return false;
    // A code cannot be NaN, so there it does no harm to swallow one.
    if (step.fn == Fn::relu && bits_of(problem_.outputs[0].type) == 8 && ends_in_quantize()) {
      taken_.chain.append_eltwise(algorithm::eltwise_relu, 0, 0);
      return true;
    }
    if (step.operands().size() == 1 || other.kind == Operand::Kind::literal)
      return take_eltwise(step.fn, other.literal());
    return other.kind == Operand::Kind::input && take_binary(step.fn, other.index);
  }

  // Left out are those that oneDNN gets wrong: relu, clamp, max, min and exp swallow NaN, and
  // gelu_erf turns large numbers into infinity or NaN.
  bool take_eltwise(Fn fn, float parameter) {
    const auto append = [&](algorithm kind, float alpha = 0, float beta = 0) {
      taken_.chain.append_eltwise(kind, alpha, beta);
      return true;
    };
    switch (fn) {
      case Fn::abs: return append(algorithm::eltwise_abs);
      case Fn::square: return append(algorithm::eltwise_square);
      case Fn::sigmoid: return append(algorithm::eltwise_logistic);
      case Fn::tanh: return append(algorithm::eltwise_tanh);
      case Fn::swish: return append(algorithm::eltwise_swish, 1);
      case Fn::hard_swish: return append(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
      case Fn::leaky_relu:
        return std::isnormal(parameter) && append(algorithm::eltwise_relu, parameter);
      case Fn::add: return append(algorithm::eltwise_linear, 1, parameter);
      case Fn::mul: return append(algorithm::eltwise_linear, parameter, 0);
      default: return false;
    }
  }

  // Only scalar, per-channel and full operands: other broadcasts fall to reference code, or are
  // read out of bounds, as any may be when there is one channel.
  bool take_binary(Fn fn, size_t input) {
    const Layout& given = problem_.inputs[input];
    const Layout operand{given.type, with_rank(given.shape, result_.rank()),
                         broadcast_strides(given.shape, given.strides, result_.rank())};
    const int64_t channels = result_.shape.back();
    const bool per_channel = operand.shape.back() == channels && operand.elements() == channels;
    const bool full = operand.shape == result_.shape && result_.is_dense();
    if (!operand.is_dense() ||
        (operand.type != DataType::f32 &&
         (operand.type != problem_.inputs[0].type || has_integers(problem_))))
      return false;

    if (fn == Fn::mul && taken_.steps == 0 && has_integers(problem_) &&
        operand.type == DataType::f32 && (per_channel || operand.elements() == 1)) {
      taken_.scale_mask = operand.elements() == 1 ? 0 : recipe_.channel_mask;
      return add_argument(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
                          describe(Layout::dense(operand.type, {operand.elements()})), input);
    }
    if (fn == Fn::add && taken_.steps == (taken_.scale_mask ? 1 : 0) && per_channel &&
        recipe_.describe_bias) {
      taken_.bias = recipe_.describe_bias(operand.type);
      return add_argument(DNNL_ARG_BIAS, taken_.bias, input);
    }
    if (fn == Fn::add && full && operand.type == result_.type && taken_.chain.len() == 0 &&
        !is_read_later(input)) {
      taken_.chain.append_sum();
      taken_.summand = input;
      return true;
    }
    if (channels == 1 || !(full || per_channel || operand.elements() == 1)) return false;
    // oneDNN finds the channel from the offset in the result, as though that had no gaps.
    if (per_channel && !result_.is_dense()) return false;
    constexpr std::array<std::pair<Fn, algorithm>, 4> kinds{{{Fn::add, algorithm::binary_add},
                                                             {Fn::sub, algorithm::binary_sub},
                                                             {Fn::mul, algorithm::binary_mul},
                                                             {Fn::div, algorithm::binary_div}}};
    const auto* const kind = std::ranges::find(kinds, fn, &std::pair<Fn, algorithm>::first);
    if (kind == kinds.end()) return false;
    const Desc desc = recipe_.describe_result(Layout::dense(operand.type, operand.shape));
    taken_.chain.append_binary(kind->second, desc);
    return add_argument(DNNL_ARG_ATTR_MULTIPLE_POST_OP(taken_.chain.len() - 1) | DNNL_ARG_SRC_1,
                        desc, input);
  }

  bool ends_in_quantize() const {
    const auto is_affine = [](const ir::Step& step) {
      return step.fn == Fn::mul || step.fn == Fn::add;
    };
    const DataType type = problem_.outputs[0].type;
    return (type == DataType::u8 || type == DataType::s8) &&
           std::ranges::all_of(std::span(post_.steps).subspan(taken_.steps + 1), is_affine);
  }

  bool is_read_later(size_t input) const {
    return post_.after_cut(taken_.steps + 1).reads(Operand::input(input));
  }

  bool add_argument(int role, const Desc& desc, size_t input) {
    taken_.arguments.push_back({role, desc});
    taken_.inputs.push_back(input);
    return true;
  }

  const Problem& problem_;
  const Recipe& recipe_;
  const Layout& result_;
  const ir::Program& post_;
  PostOps taken_;
};

}  // namespace

PostOps take_post_ops(const Problem& problem, const Recipe& recipe, const Layout& result,
                      size_t most) {
  return Taker(problem, recipe, result).take(most);
}

}  // namespace tenon::kernels::onednn
