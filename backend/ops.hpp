#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "backend/program.hpp"
#include "interface/geometry.hpp"
#include "tenon/op.hpp"

// The operations of the IR. Images are [batch, space..., channels] whatever their strides.
// An op with a `post` program passes its result through it; inputs past its `operands` are for
// that program, and a bias is simply its first step.
namespace tenon::ir {

/// One field of an op. Printing, parsing, dumps, hashing and equality all follow from these.
struct Field {
  std::string_view name;
  std::variant<bool*, int64_t*, float*, std::string*, Dims*, std::vector<float>*, Program*> value;
};
using Fields = std::vector<Field>;

/// An op as the framework gave it. None is left after lowering.
struct Spec {
  OpKind kind = OpKind::Wildcard;
  Attributes attributes = {};

  static constexpr std::string_view name = "spec";
  static Fields fields() { return {}; }
};

/// Runs a program over the broadcast of its inputs and outputs. An output that comes from
/// reductions may have extent 1 on `axis`.
struct Eltwise {
  Program steps;
  int64_t axis = 0;  ///< Counted from the end; 0 if all steps are pointwise.

  static constexpr std::string_view name = "eltwise";
  Fields fields() { return {{"steps", &steps}, {"axis", &axis}}; }
};

/// [batch..., M, K] times [batch..., K, N]. Batch axes broadcast.
struct Matmul {
  Program post = {};
  int64_t zero_point =
      0;  ///< Bytes may be multiplied by signed bytes. This is taken off the first.

  static constexpr std::string_view name = "matmul";
  static constexpr size_t operands = 2;
  Fields fields() { return {{"zero_point", &zero_point}, {"post", &post}}; }
};

/// `(codes - zeros) * scales`, from those three in the order codes, scales, zeros. Where scales or
/// zeros have a smaller extent than the codes, each serves a run of them.
struct Dequantize {
  static constexpr std::string_view name = "dequantize";
  static Fields fields() { return {}; }
};

/// A Matmul of its first input by the Dequantize of the next three, which is never stored.
struct CompressedMatmul {
  Program post = {};

  static constexpr std::string_view name = "compressed_matmul";
  static constexpr size_t operands = 4;
  Fields fields() { return {{"post", &post}}; }
};

/// `softmax(scores(queries keys)) values`, where the head of `scores` is the first product. Keys
/// and values are each followed by scales and zeros, as in a CompressedMatmul; floats have 1 and 0.
struct Attention {
  Program scores;
  bool zero_if_masked = false;  ///< Whether a row of all -inf gives 0, and not NaN.

  static constexpr std::string_view name = "attention";
  static constexpr size_t keys = 1;
  static constexpr size_t values = 4;
  static constexpr size_t operands = 7;
  Fields fields() { return {{"scores", &scores}, {"zero_if_masked", &zero_if_masked}}; }
};

/// How a window moves over an image. The output's shape says how many places it takes.
struct Sliding {
  Dims strides;
  Dims dilations;  ///< 1 means dense.
  Dims pads_begin;
  Dims pads_end;

  static Sliding of(const Window& window) {
    return {window.strides, window.dilations, window.pads_begin, window.pads_end};
  }
  Fields with(const Fields& others);
};

/// An image, and weights [kernel..., input channels of one group, all output channels].
struct Convolution {
  Sliding window;
  int64_t groups = 1;
  Program post = {};
  int64_t zero_point = 0;  ///< As for Matmul. Padding counts as 0 after it is taken off.

  static constexpr std::string_view name = "convolution";
  static constexpr size_t operands = 2;
  Fields fields() {
    return window.with({{"groups", &groups}, {"zero_point", &zero_point}, {"post", &post}});
  }
};

/// The transpose of a Convolution: the window slides over the result, and each pixel of the image
/// adds to the pixels under it. The weights are laid out as for a Convolution.
struct Deconvolution : Convolution {
  static constexpr std::string_view name = "deconvolution";
};

/// A depthwise Convolution of a 2-D image, with a 1x1 Convolution before it, after it, or both. The
/// f32 images between them are never stored whole. After the image come the other inputs of each
/// stage in turn, and each epilogue numbers its inputs as it would in a Convolution of its own.
struct DepthwiseBlock {
  Sliding window;
  Dims counts;  ///< How many inputs each of the three stages adds; 0 leaves it out.
  Program expand = {};
  Program depthwise = {};
  Program project = {};

  static constexpr std::string_view name = "depthwise_block";
  Fields fields() {
    return window.with({{"counts", &counts},
                        {"expand", &expand},
                        {"depthwise", &depthwise},
                        {"project", &project}});
  }
};

/// The gradient of a Convolution's weights, from its image and the gradient of its result.
struct WeightsGradient {
  Sliding window;
  int64_t groups = 1;

  static constexpr std::string_view name = "weights_gradient";
  Fields fields() { return window.with({{"groups", &groups}}); }
};

/// The largest element of each window, or the average.
struct Pool {
  Sliding window;
  Dims kernel;
  bool average = false;
  bool count_padding = false;
  Program post = {};

  static constexpr std::string_view name = "pool";
  static constexpr size_t operands = 1;
  Fields fields() {
    return window.with({{"kernel", &kernel},
                        {"average", &average},
                        {"count_padding", &count_padding},
                        {"post", &post}});
  }
};

/// The gradient of an average Pool's image, from that of its result.
struct Spread {
  Sliding window;
  Dims kernel;
  bool count_padding = false;
  Program post = {};

  static constexpr std::string_view name = "spread";
  static constexpr size_t operands = 1;
  Fields fields() {
    return window.with({{"kernel", &kernel}, {"count_padding", &count_padding}, {"post", &post}});
  }
};

/// The gradient of a max Pool's image, from the image and the gradient of the result. Each window's
/// share goes to its first NaN, or else to its first largest element.
struct Unpool {
  Sliding window;
  Dims kernel;
  Program post = {};

  static constexpr std::string_view name = "unpool";
  static constexpr size_t operands = 2;
  Fields fields() { return window.with({{"kernel", &kernel}, {"post", &post}}); }
};

/// For each box, the part of an image that it covers, at the size of the output.
struct RoiPool {
  float scale = 1;        ///< Multiplies the boxes' coordinates.
  bool bilinear = false;  ///< Else each bin gives its largest element.

  static constexpr std::string_view name = "roi_pool";
  Fields fields() { return {{"scale", &scale}, {"bilinear", &bilinear}}; }
};

/// One bit for each element of an image: whether it is above its channel's threshold.
struct Binarize {
  static constexpr std::string_view name = "binarize";
  static Fields fields() { return {}; }
};

/// A Convolution of bits, which stand for -1 and 1.
struct BinaryConvolution {
  Sliding window;
  float padding = 0;  ///< The value of each element outside the image.
  Program post = {};

  static constexpr std::string_view name = "binary_convolution";
  static constexpr size_t operands = 2;
  Fields fields() { return window.with({{"padding", &padding}, {"post", &post}}); }
};

/// Layers of recurrent cells, with the ports of the spec op.
struct Recurrent {
  std::string cell;
  std::string direction;
  /// If the sequence is of u8: its codes and those of the hidden states are `x * scale + shift`.
  float scale = 1;
  float shift = 0;
  std::vector<float> weight_scales = {};  ///< Likewise, if the weights are of s8.

  static constexpr std::string_view name = "recurrent";
  Fields fields() {
    return {{"cell", &cell},
            {"direction", &direction},
            {"scale", &scale},
            {"shift", &shift},
            {"weight_scales", &weight_scales}};
  }
};

/// The gradients of a Recurrent's inputs, from those inputs and the gradients of its results.
struct RecurrentGradient : Recurrent {
  static constexpr std::string_view name = "recurrent_gradient";
};

/// An image at the size of the output.
struct Resample {
  bool linear = false;  ///< Else the nearest pixel is taken.
  bool align_corners = false;
  bool transposed = false;  ///< Gives the gradient of a resampling from the output's size.
  Program post = {};

  static constexpr std::string_view name = "resample";
  static constexpr size_t operands = 1;
  Fields fields() {
    return {{"linear", &linear},
            {"align_corners", &align_corners},
            {"transposed", &transposed},
            {"post", &post}};
  }
};

/// The mean and the variance, each [batch, groups], of [batch, positions, channels].
struct Moments {
  static constexpr std::string_view name = "moments";
  static Fields fields() { return {}; }
};

/// Whether Dropout keeps each element, from the scalars seed, offset and probability. Elements
/// draw in row-major order, whatever their strides.
struct RandomMask {
  static constexpr std::string_view name = "random_mask";
  static Fields fields() { return {}; }
};

/// Its input, with `value` around it.
struct Pad {
  Dims begin;
  Dims end;
  float value = 0;

  static constexpr std::string_view name = "pad";
  Fields fields() { return {{"begin", &begin}, {"end", &end}, {"value", &value}}; }
};

struct Concat {
  int64_t axis = 0;

  static constexpr std::string_view name = "concat";
  Fields fields() { return {{"axis", &axis}}; }
};

/// The input after the first picks positions on `axis` of the first, the next on the next axis, and
/// so on.
struct Gather {
  int64_t axis = 0;
  bool from_end = false;  ///< Whether an index may be negative.

  static constexpr std::string_view name = "gather";
  Fields fields() { return {{"axis", &axis}, {"from_end", &from_end}}; }
};

/// Evenly spaced s64, in row-major order.
struct Sequence {
  int64_t start = 0;
  int64_t step = 1;

  static constexpr std::string_view name = "sequence";
  Fields fields() { return {{"start", &start}, {"step", &step}}; }
};

/// A constant that came from an attribute, in row-major order.
struct Literal {
  std::vector<float> values;

  static constexpr std::string_view name = "literal";
  Fields fields() { return {{"values", &values}}; }
};

/// The same values, in a form that only the kernel which asked for it can read.
struct Pack {
  std::string recipe;

  static constexpr std::string_view name = "pack";
  Fields fields() { return {{"recipe", &recipe}}; }
};

// Views share their input's memory, and never run.

/// Axis i of the output is axis order[i] of the input.
struct Permute {
  Dims order;

  static constexpr std::string_view name = "permute";
  Fields fields() { return {{"order", &order}}; }
};

struct Reshape {
  static constexpr std::string_view name = "reshape";
  static Fields fields() { return {}; }
};

/// As much of `axis` as the output holds, from `start` on.
struct Slice {
  int64_t axis = 0;
  int64_t start = 0;
  int64_t step = 1;

  static constexpr std::string_view name = "slice";
  Fields fields() { return {{"axis", &axis}, {"start", &start}, {"step", &step}}; }
};

using Operation =
    std::variant<Spec, Eltwise, Matmul, Dequantize, CompressedMatmul, Attention, Convolution,
                 Deconvolution, DepthwiseBlock, WeightsGradient, Pool, Spread, Unpool, Resample,
                 RoiPool, Binarize, BinaryConvolution, Recurrent, RecurrentGradient, Moments,
                 RandomMask, Pad, Concat, Gather, Sequence, Literal, Pack, Permute, Reshape, Slice>;

/// A spec op goes by its kind, such as `MatMul`; an internal op by its own name, such as `matmul`.
std::string_view name_of(const Operation& op);
/// The op of that name, with default fields.
std::optional<Operation> operation_named(std::string_view name);
Fields fields_of(Operation& op);

bool is_view(const Operation& op);
/// Null if the op takes no epilogue.
const Program* epilogue_of(const Operation& op);
Program* epilogue_of(Operation& op);
/// How many inputs an op that takes an epilogue has without it.
size_t operand_count(const Operation& op);
/// Null if the op cannot multiply bytes.
const int64_t* zero_point_of(const Operation& op);
int64_t* zero_point_of(Operation& op);
/// An Eltwise that only copies, or converts, its one input.
Eltwise copy_op();

}  // namespace tenon::ir
