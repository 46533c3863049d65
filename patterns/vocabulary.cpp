#include "patterns/vocabulary.hpp"

#include <utility>

namespace tenon::patterns {
namespace {

using enum OpKind;

template <OpKind kind, ir::Fn fn>
bool means(const ir::Node& node) {
  return is_spec<kind>(node) || computes(node, fn);
}

template <class Internal, OpKind... kinds>
bool either(const ir::Node& node) {
  return is<Internal>(node) || is_spec<kinds...>(node);
}

}  // namespace

bool computes(const ir::Node& node, ir::Fn fn) {
  const auto* eltwise = node.as<ir::Eltwise>();
  if (eltwise == nullptr || eltwise->steps.steps.size() != 1 || node.outputs.size() != 1)
    return false;
  const ir::Step& step = eltwise->steps.steps[0];
  if (step.fn != fn || node.inputs.size() != step.operands().size()) return false;
  for (size_t i = 0; i < node.inputs.size(); ++i)
    if (step.slots[i] != ir::Operand::input(i)) return false;
  return true;
}

bool is_pointwise(const ir::Node& node) {
  if (const auto* eltwise = node.as<ir::Eltwise>()) return eltwise->axis == 0;
  return is_spec<Abs, Add, BatchNormInference, BiasAdd, Clamp, Divide, DynamicQuantize, Quantize,
                 Elu, Exp, GELU, GreaterEqual, HardSigmoid, HardSwish, LeakyReLU, Log, Maximum,
                 Minimum, Mish, Multiply, Pow, Reciprocal, ReLU, Round, Select, Sigmoid, SoftPlus,
                 Sqrt, Square, SquaredDifference, Subtract, Tanh, TypeCast, PReLU>(node) ||
         is_spec<AbsBackward, ClampBackward, EluBackward, GELUBackward, HardSigmoidBackward,
                 HardSwishBackward, MishBackward, ReLUBackward, SigmoidBackward, SoftPlusBackward,
                 SqrtBackward, TanhBackward>(node);
}

Pattern mul(Pattern a, Pattern b) {
  return op(means<Multiply, ir::Fn::mul>, {std::move(a), std::move(b)},
            Pattern::Operands::either_order);
}

Pattern sigmoid(Pattern x) { return op(means<Sigmoid, ir::Fn::sigmoid>, {std::move(x)}); }

Pattern swish(Capture x) { return mul(x, sigmoid(x)); }

Pattern matmul(Pattern a, Pattern b) {
  return op(either<ir::Matmul, MatMul>, {std::move(a), std::move(b)});
}

Pattern convolution(Pattern x, Pattern weights) {
  return op(either<ir::Convolution, Convolution>, {std::move(x), std::move(weights)});
}

Pattern pool(Pattern x) { return op(either<ir::Pool, MaxPool, AvgPool>, {std::move(x)}); }

Pattern post_op(Pattern x) { return op(is_pointwise, {std::move(x)}, Pattern::Operands::anywhere); }

}  // namespace tenon::patterns
