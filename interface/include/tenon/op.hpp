#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/attributes.hpp"
#include "tenon/logical_tensor.hpp"

namespace tenon {

// clang-format off
/// The op kinds that Tenon shares with oneDNN Graph. docs/ops.md defines them.
#define TENON_DNNL_OP_KINDS(X)                                                                    \
  X(Abs) X(Clamp) X(Elu) X(Exp) X(GELU) X(HardSigmoid) X(HardSwish) X(LeakyReLU) X(Log) X(Mish)   \
  X(Pow) X(Reciprocal) X(ReLU) X(Round) X(Sigmoid) X(SoftPlus) X(Sqrt) X(Square) X(Tanh)          \
  X(Add) X(BiasAdd) X(Divide) X(GenIndex) X(GreaterEqual) X(Maximum) X(Minimum) X(Multiply)       \
  X(Select) X(SquaredDifference) X(Subtract)                                                      \
  X(AvgPool) X(Convolution) X(MatMul) X(MaxPool)                                                  \
  X(AvgPoolBackward) X(ConvolutionBackwardData) X(ConvolutionBackwardWeights) X(MaxPoolBackward)  \
  X(ConvTranspose) X(ConvTransposeBackwardData) X(ConvTransposeBackwardWeights)                   \
  X(Interpolate) X(InterpolateBackward)                                                           \
  X(BatchNormInference) X(GroupNorm) X(LayerNorm) X(LogSoftmax) X(RMSNorm) X(SoftMax)             \
  X(ReduceL1) X(ReduceL2) X(ReduceMax) X(ReduceMean) X(ReduceMin) X(ReduceProd) X(ReduceSum)      \
  X(AbsBackward) X(ClampBackward) X(EluBackward) X(GELUBackward) X(HardSigmoidBackward)           \
  X(HardSwishBackward) X(MishBackward) X(ReLUBackward) X(SigmoidBackward) X(SoftPlusBackward)     \
  X(SqrtBackward) X(TanhBackward) X(PReLU) X(PReLUBackward) X(BiasAddBackward) X(Dropout)         \
  X(BatchNormForwardTraining) X(BatchNormTrainingBackward) X(LayerNormBackward)                   \
  X(LogSoftmaxBackward) X(SoftMaxBackward)                                                        \
  X(Concat) X(Reorder) X(StaticReshape) X(StaticTranspose) X(TypeCast)                            \
  X(Dequantize) X(DynamicDequantize) X(DynamicQuantize) X(Quantize)                               \
  X(End) X(Wildcard)

/// The op kinds that only Tenon has.
#define TENON_OWN_OP_KINDS(X)                                                                     \
  X(Cos) X(Rsqrt) X(Sin) X(Equal) X(Greater) X(Less) X(LessEqual) X(NotEqual)                     \
  X(LogicalAnd) X(LogicalNot) X(LogicalOr) X(Constant) X(Expand) X(Gather) X(Range) X(Slice)   \
  X(Pad) X(LRN) X(LRNBackward) X(ROIPool) X(Recurrent) X(RecurrentBackward)                       \
  X(QuantizationParameters) X(Binarize) X(BinaryConvolution)

#define TENON_OP_KINDS(X) TENON_DNNL_OP_KINDS(X) TENON_OWN_OP_KINDS(X)
// clang-format on

enum class OpKind : std::uint8_t {
#define TENON_DECLARE_KIND(name) name,
  TENON_OP_KINDS(TENON_DECLARE_KIND)
#undef TENON_DECLARE_KIND
};

TENON_API std::string_view name_of(OpKind kind);
TENON_API std::optional<OpKind> op_kind_named(std::string_view name);

/// One operation of a framework's graph. Ops are connected by the ids of their tensors.
/// `Wildcard` stands for an op that the framework runs itself, and `End` marks a value it needs.
struct Op {
  Op(Id id, OpKind kind, std::vector<LogicalTensor> inputs = {},
     std::vector<LogicalTensor> outputs = {}, Attributes attributes = {})
      : id(id),
        kind(kind),
        inputs(std::move(inputs)),
        outputs(std::move(outputs)),
        attributes(std::move(attributes)) {}

  Id id;
  OpKind kind;
  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
  Attributes attributes;
  std::string name;       ///< For messages and dumps.
  std::vector<Id> after;  ///< Ops that must run first, although no tensor says so.

  bool operator==(const Op&) const = default;
};

/// Checks an op's ports, types and attributes against its schema, and fills in the defaults.
TENON_API Op validated(Op op);

/// How messages name an op: `op 3 "fc1" (MatMul)`.
TENON_API std::string to_string(const Op& op);

}  // namespace tenon
