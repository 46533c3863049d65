#include "tests/support/random_graph.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "interface/dims.hpp"
#include "tenon/builder.hpp"

namespace tenon::test {
namespace {

using enum DataType;
using enum OpKind;
using Tensor = LogicalTensor;

// Each move adds an op or an idiom that takes `x`, and returns its result, or `x` if it cannot.
// To cover another op, write a move and list it in `grow`.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Graph generate() {
    type_ = pick({f32, f32, f32, f32, bf16, bf16, f16});
    Dims shape(pick({0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5}));
    for (int64_t& axis : shape) axis = extent();
    while (element_count(shape) > 1000) *std::ranges::max_element(shape) /= 2;
    if (!shape.empty() && one_in(25)) shape[below(rank_of(shape))] = 0;
    values_ = {builder_.input(type_, shape, strides_for(shape))};

    for (const size_t count = 2 + below(8); values_.size() < count;) {
      const Tensor x = one_in(4) ? values_[below(std::ssize(values_))] : values_.back();
      const Tensor y = grow(x);
      if (y.id == x.id) continue;
      values_.push_back(one_in(8) ? builder_.output(y) : y);
    }
    return with_varied_layouts(builder_.finish());
  }

 private:
  Tensor grow(const Tensor& x) {
    if (element_count(*x.shape) > 4000) return reduce(x);
    if (x.type == f32 && one_in(7)) return quantized(x);
    if (one_in(7)) return one_in(2) ? activation_gradient(x) : training(x);
    using G = Generator;
    const auto move = pick({&G::unary,         &G::unary,          &G::unary,
                            &G::binary,        &G::binary,         &G::binary,
                            &G::binary,        &G::restricted,     &G::select,
                            &G::per_channel,   &G::matmul,         &G::matmul,
                            &G::matmul,        &G::convolution,    &G::convolution,
                            &G::convolution,   &G::pool,           &G::norm,
                            &G::softmax,       &G::reduce,         &G::reshape,
                            &G::transpose,     &G::concat,         &G::convert,
                            &G::siblings,      &G::conv_transpose, &G::convolution_gradient,
                            &G::pool_gradient, &G::interpolate});
    return (this->*move)(x);
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(int64_t odds) { return below(odds) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  int64_t extent() { return pick({1, 1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33}); }
  int64_t axis_of(const Tensor& x) { return below(rank(x)) - (one_in(2) ? rank(x) : 0); }
  static int64_t rank(const Tensor& x) { return rank_of(*x.shape); }

  Dims shuffled_axes(int64_t rank) {
    Dims order = identity_order(rank);
    for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

  // Mostly row-major; else with the axes in any order, or gaps between them, or both.
  Dims strides_for(const Dims& shape) {
    Dims strides(shape.size());
    const Dims order = one_in(5) ? shuffled_axes(rank_of(shape)) : identity_order(rank_of(shape));
    const bool gaps = one_in(6);
    int64_t step = gaps && one_in(4) ? 2 : 1;
    for (size_t i = order.size(); i-- > 0;) {
      strides[order[i]] = step;
      step = step * std::max<int64_t>(shape[order[i]], 1) + (gaps ? below(3) : 0);
    }
    return strides;
  }

  Tensor fresh(DataType type, const Dims& shape) {
    Dims strides = strides_for(shape);
    if (!shape.empty() && one_in(25)) strides[below(rank_of(shape))] = 0;
    return one_in(2) ? builder_.constant(type, shape, strides)
                     : builder_.input(type, shape, strides);
  }

  // An earlier value or a new input that broadcasts with `x`.
  Tensor partner_of(const Tensor& x) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      const Tensor& earlier = values_[below(std::ssize(values_))];
      if (earlier.type == x.type && earlier.id != x.id && broadcasts_to(*earlier.shape, *x.shape))
        return earlier;
    }
    if (one_in(12)) return x;
    Dims shape = one_in(2) ? *x.shape : slice(*x.shape, below(rank(x) + 1), rank(x));
    const bool broadcasts = one_in(2);
    for (int64_t& axis : shape)
      if (broadcasts && one_in(2)) axis = axis == 1 && one_in(3) ? 2 : 1;
    if (rank_of(shape) == rank(x) && rank(x) < 5 && one_in(10))
      shape = joined({1 + below(2)}, shape);
    return fresh(x.type, shape);
  }

  Tensor unary(const Tensor& x) {
    switch (below(12)) {
      case 0: return builder_.clamp(x, -0.25F, 0.5F);
      case 1: return builder_.op(pick({Elu, LeakyReLU}), {x}, {attr::alpha(0.3F)});
      case 2: return builder_.op(HardSigmoid, {x}, {attr::alpha(0.4F), attr::beta(0.5F)});
      case 3: return builder_.op(GELU, {x}, {attr::mode(pick({"gelu_erf", "gelu_tanh"}))});
      case 4: return builder_.op(SoftPlus, {x}, {attr::beta(pick({1.0F, 2.0F}))});
      case 5: return one_in(2) ? builder_.swish(x) : builder_.multiply(builder_.sigmoid(x), x);
      case 6:
      case 7: return builder_.relu(x);
      default: return builder_.op(pick({Abs, HardSwish, Mish, Sigmoid, Square, Tanh}), {x});
    }
  }

  Tensor binary(const Tensor& x) {
    std::vector operands{x, partner_of(x)};
    if (one_in(3)) std::swap(operands[0], operands[1]);
    return builder_.op(
        pick({Add, Add, Add, Subtract, Multiply, Multiply, Maximum, Minimum, SquaredDifference}),
        operands);
  }

  // Ops that need tame or positive input, or that jump.
  Tensor restricted(const Tensor& x) {
    switch (below(6)) {
      case 0: return builder_.op(Exp, {builder_.tanh(x)});
      case 1: return builder_.add(x, builder_.op(Round, {fresh(x.type, *x.shape)}));
      case 2:
        return builder_.op(Pow, {builder_.sigmoid(x)}, {attr::beta(pick({2.0F, 0.5F, -1.5F}))});
      case 3: return builder_.divide(x, builder_.sigmoid(partner_of(x)));
      case 4: return builder_.divide(x, fresh(x.type, {}));
      default: return builder_.op(pick({Log, Sqrt, Reciprocal}), {builder_.sigmoid(x)});
    }
  }

  Tensor select(const Tensor& x) {
    const auto index = [&] { return builder_.op(GenIndex, {x}, {attr::axis(axis_of(x))}); };
    const Tensor condition = rank(x) > 0 && one_in(2)
                                 ? builder_.op(GreaterEqual, {index(), index()})
                                 : fresh(boolean, slice(*x.shape, below(rank(x) + 1), rank(x)));
    const Tensor other = partner_of(x);
    return one_in(2) ? builder_.select(condition, x, other) : builder_.select(condition, other, x);
  }

  struct Image {
    Attribute format;
    int64_t channels;
    Dims space;
  };

  Image as_image(const Tensor& x) {
    if (one_in(2)) return {attr::data_format("NXC"), x.shape->back(), slice(*x.shape, 1, -1)};
    return {attr::data_format("NCX"), (*x.shape)[1], slice(*x.shape, 2, rank(x))};
  }

  int64_t divisor_of(int64_t channels) {
    const int64_t groups = pick<int64_t>({1, 1, 2, 4, channels});
    return groups > 0 && channels % groups == 0 ? groups : 1;
  }

  Tensor per_channel(const Tensor& x) {
    if (rank(x) < 2) return x;
    const Image image = as_image(x);
    return per_channel_in(x, image.format, image.channels);
  }

  Tensor per_channel_in(const Tensor& x, const Attribute& format, int64_t channels) {
    if (one_in(2)) return builder_.op(BiasAdd, {x, fresh(x.type, {channels})}, {format});
    const auto vector = [&] { return builder_.constant(f32, {channels}); };
    return builder_.op(BatchNormInference, {x, vector(), vector(), vector(), vector()},
                       {format, attr::epsilon(1e-3F)});
  }

  Tensor matmul(const Tensor& x) {
    if (rank(x) == 0) return x;
    const bool transpose_a = rank(x) > 1 && one_in(5);
    const bool transpose_b = one_in(3);
    const int64_t inner = x.shape->end()[transpose_a ? -2 : -1];
    if (rank(x) > 1 && one_in(8))
      return builder_.matmul(x, x, {},
                             {attr::transpose_a(transpose_a), attr::transpose_b(!transpose_a)});
    if (one_in(12))
      return builder_.matmul(x, fresh(x.type, {inner}), {}, {attr::transpose_a(transpose_a)});

    const int64_t columns = extent();
    Dims batch = rank(x) > 2 && one_in(2) ? slice(*x.shape, 0, -2) : Dims{};
    for (int64_t& axis : batch)
      if (one_in(4)) axis = axis == 1 ? 2 : 1;
    const Tensor weights =
        fresh(x.type, joined(batch, transpose_b ? Dims{columns, inner} : Dims{inner, columns}));
    return builder_.matmul(x, weights, maybe_bias(x, columns),
                           {attr::transpose_a(transpose_a), attr::transpose_b(transpose_b)});
  }

  std::optional<Tensor> maybe_bias(const Tensor& x, int64_t channels) {
    return one_in(2) ? std::optional(fresh(x.type, {channels})) : std::nullopt;
  }

  // New codes of a shape, as real values. Their scales may vary on `axis`.
  Tensor dequantized(const Dims& shape, int64_t axis) {
    const DataType type = pick({u8, s8, s8, s8, u4, s4, f8_e4m3, f8_e5m2});
    const bool is_float = type == f8_e4m3 || type == f8_e5m2;
    const bool per_channel = !shape.empty() && shape[axis] > 0 && one_in(2);
    const int64_t count = per_channel ? shape[axis] : 1;
    Attributes attributes{attr::qtype(per_channel ? "per_channel" : "per_tensor"),
                          attr::axis(axis)};
    if (is_float || (bits_of(type) == 8 && !one_in(3))) {
      std::vector<float> scales;
      for (int64_t i = 0; i < count; ++i) scales.push_back(pick({0.02F, 0.01F, -0.015F}));
      const Dims zeros(is_float ? 0 : count, (type == u8 ? 128 : 0) + pick({0, 0, 0, -5}));
      return builder_.op(Dequantize, {fresh(type, shape)},
                         attributes.set(attr::scales(scales)).set(attr::zps(zeros)));
    }
    Dims parameters{count};
    if (!shape.empty() && one_in(2)) {
      Dims group(shape.size(), 1);
      const int64_t grouped = below(rank_of(shape));
      group[grouped] = pick({divisor_of(shape[grouped]), shape[grouped] % 8 == 0 ? int64_t{8} : 1});
      (parameters = shape)[grouped] /= group[grouped];
      attributes.set(attr::qtype("per_group")).set(attr::group_shape(group));
    }
    std::vector inputs{fresh(type, shape), fresh(f32, parameters)};
    if (one_in(2)) inputs.push_back(fresh(pick({type, u8, s32}), parameters));
    return builder_.op(DynamicDequantize, inputs, attributes);
  }

  Tensor quantized(const Tensor& x) {
    Tensor y = one_in(2) ? builder_.add(x, dequantized(*x.shape, 0)) : x;
    const DataType type = pick({u8, s8});
    const int64_t zero = (type == u8 ? 128 : 0) + pick({0, 0, 3});
    const std::vector parameters{builder_.constant(f32, {1}), builder_.constant(type, {1})};
    if (one_in(3)) {
      y = builder_.op(DynamicQuantize, {builder_.tanh(y), parameters[0], parameters[1]}, {}, type);
      y = builder_.op(DynamicDequantize, {y, parameters[0], parameters[1]});
    } else {
      y = builder_.dequantize(builder_.quantize(y, type, 0.02F, zero), 0.02F, zero);
    }
    if (rank(y) == 0 || one_in(4)) return one_in(2) ? pool(y) : y;
    const int64_t columns = extent();
    if (rank(y) < 3 || rank(y) > 5 || element_count(*y.shape) == 0 || one_in(2))
      return builder_.matmul(one_in(4) ? x : y,
                             dequantized({y.shape->back(), columns}, pick({1, 1, 0})),
                             maybe_bias(x, columns));
    const int64_t groups = divisor_of(y.shape->back());
    const Dims pads(rank(y) - 2, 1);
    const Dims weights = joined(Dims(rank(y) - 2, pick({1, 2, 3})),
                                {y.shape->back() / groups, groups * pick({1, 3, 16})});
    return builder_.convolution(
        y, dequantized(weights, rank(y) - 1), maybe_bias(x, weights.back()),
        {attr::groups(groups), attr::pads_begin(pads), attr::pads_end(pads)});
  }

  // Products of one input, as in a gated MLP or in attention.
  Tensor siblings(const Tensor& x) {
    if (rank(x) < 2) return x;
    const int64_t columns = extent();
    const bool biased = one_in(2);
    const auto project = [&] {
      const Tensor weights = builder_.constant(x.type, {x.shape->back(), columns});
      return builder_.matmul(
          x, weights, biased ? std::optional(builder_.constant(x.type, {columns})) : std::nullopt);
    };
    const std::array products{project(), project()};
    if (one_in(2)) return builder_.multiply(builder_.swish(products[0]), products[1]);
    if (element_count(*x.shape) * x.shape->end()[-2] > 20000)
      return builder_.add(products[0], products[1]);
    const Tensor scores = builder_.matmul(products[0], products[1], {}, {attr::transpose_b(true)});
    const Tensor weights = builder_.softmax(one_in(2) ? select(scores) : scores);
    return weights.shape == scores.shape ? builder_.matmul(weights, project()) : weights;
  }

  struct Window {
    Dims kernel;
    Dims dilations;
    Attributes attributes;
  };

  Window window_over(const Image& image, bool dilated) {
    Window window;
    Dims strides, begin, end;
    for (const int64_t size : image.space) {
      const int64_t kernel = std::min<int64_t>(1 + below(3), size + 1);
      const int64_t dilation = dilated && size > 4 && one_in(4) ? 2 : 1;
      window.kernel.push_back(kernel);
      window.dilations.push_back(dilation);
      strides.push_back(pick({1, 1, 2}));
      begin.push_back(below(kernel));
      end.push_back(kernel > size ? 1 : below(kernel));
    }
    window.attributes = {image.format, attr::strides(strides), attr::pads_begin(begin),
                         attr::pads_end(end)};
    if (one_in(6)) window.attributes.set(attr::auto_pad(pick({"SAME_UPPER", "SAME_LOWER"})));
    if (dilated) window.attributes.set(attr::dilations(window.dilations));
    return window;
  }

  static bool has_windows(const Tensor& x) {
    return rank(x) >= 3 && rank(x) <= 5 && element_count(slice(*x.shape, 1, rank(x))) > 0;
  }

  struct Filter {
    Image image;
    Dims weights;
    int64_t outputs;
    Attributes attributes;
  };

  Filter filter_over(const Tensor& x, bool transposed) {
    const Image image = as_image(x);
    auto [kernel, dilations, attributes] = window_over(image, true);
    const int64_t groups = divisor_of(image.channels);
    const int64_t outputs = one_in(3) ? image.channels : groups * (groups > 4 ? 2 : 1 + below(17));
    const Dims channels = transposed ? Dims{outputs / groups, image.channels}
                                     : Dims{image.channels / groups, outputs};
    const bool kernel_first = one_in(2);
    std::string format = transposed ? "XOI" : "XIO";
    if (!kernel_first) std::ranges::reverse(format);
    attributes.set(attr::groups(groups)).set(attr::weights_format(format));
    if (transposed) attributes.set(attr::pads_end({}));
    return {image,
            kernel_first ? joined(kernel, channels) : joined({channels[1], channels[0]}, kernel),
            outputs, attributes};
  }

  Tensor convolution(const Tensor& x) {
    if (!has_windows(x)) return x;
    const auto [image, shape, outputs, attributes] = filter_over(x, false);
    const Tensor weights = fresh(x.type, shape);
    const Tensor y = builder_.convolution(x, weights, maybe_bias(x, outputs), attributes);
    return one_in(3) ? per_channel_in(y, image.format, outputs) : y;
  }

  Tensor pool(const Tensor& x) {
    if (!has_windows(x)) return x;
    const bool average = one_in(2);
    auto [kernel, dilations, attributes] = window_over(as_image(x), !average);
    if (one_in(4)) attributes.set(attr::rounding_type("ceil"));
    return average ? builder_.avg_pool(x, kernel, attributes.set(attr::exclude_pad(one_in(2))))
                   : builder_.max_pool(x, kernel, attributes);
  }

  // The shape that an op gives, for the gradient that its backward op takes.
  Tensor gradient_of(OpKind kind, const std::vector<Tensor>& inputs, const Attributes& attributes) {
    Builder aside;
    std::vector<Tensor> copies;
    for (const Tensor& input : inputs) copies.push_back(aside.input(input.type, *input.shape));
    return fresh(inputs[0].type, *aside.op(kind, copies, attributes).shape);
  }

  Tensor conv_transpose(const Tensor& x) {
    if (!has_windows(x)) return x;
    auto [image, weights, outputs, attributes] = filter_over(x, true);
    if (one_in(3)) attributes.set(attr::output_padding(Dims(rank(x) - 2, 1)));
    std::vector inputs{x, fresh(x.type, weights)};
    if (one_in(2)) inputs.push_back(fresh(x.type, {outputs}));
    return builder_.op(ConvTranspose, inputs, attributes);
  }

  Tensor convolution_gradient(const Tensor& x) {
    if (!has_windows(x)) return x;
    const bool transposed = one_in(2);
    auto [image, shape, outputs, attributes] = filter_over(x, transposed);
    const Tensor weights = fresh(x.type, shape);
    const Tensor gradient =
        gradient_of(transposed ? ConvTranspose : Convolution, {x, weights}, attributes);
    if (one_in(2))
      return builder_.op(transposed ? ConvTransposeBackwardWeights : ConvolutionBackwardWeights,
                         {x, gradient}, attributes.set(attr::weights_shape(shape)));
    if (!transposed) attributes.set(attr::dst_shape(*x.shape));
    return builder_.add(
        x, builder_.op(transposed ? ConvTransposeBackwardData : ConvolutionBackwardData,
                       {gradient, weights}, attributes));
  }

  Tensor pool_gradient(const Tensor& x) {
    if (!has_windows(x)) return x;
    const bool average = one_in(2);
    auto [kernel, dilations, attributes] = window_over(as_image(x), !average);
    attributes.set(attr::kernel(kernel));
    if (average) attributes.set(attr::exclude_pad(one_in(2)));
    const Tensor gradient = gradient_of(average ? AvgPool : MaxPool, {x}, attributes);
    // The largest element is sought in an input, as rounding could change which one it is.
    return builder_.add(
        x, average
               ? builder_.op(AvgPoolBackward, {gradient}, attributes.set(attr::src_shape(*x.shape)))
               : builder_.op(MaxPoolBackward, {fresh(x.type, *x.shape), gradient}, attributes));
  }

  Tensor interpolate(const Tensor& x) {
    if (!has_windows(x)) return x;
    const Image image = as_image(x);
    Dims sizes = image.space;
    for (int64_t& size : sizes) size = 1 + below(2 * size);
    const Attributes attributes{
        image.format, attr::sizes(sizes), attr::mode(pick({"nearest", "linear"})),
        attr::coordinate_transformation_mode(pick({"half_pixel", "align_corners"}))};
    const Tensor y = builder_.op(Interpolate, {x}, attributes);
    return one_in(2) ? y : builder_.op(InterpolateBackward, {x, y}, attributes);
  }

  Tensor norm(const Tensor& x) {
    if (rank(x) == 0) return x;
    const OpKind kind = pick({LayerNorm, RMSNorm, rank(x) > 2 ? GroupNorm : LayerNorm});
    Attributes attributes{attr::epsilon(1e-2F)};
    int64_t parameters = 0;
    if (kind == GroupNorm) {
      const Image image = as_image(x);
      parameters = image.channels;
      attributes.set(image.format).set(attr::groups(divisor_of(image.channels)));
    } else {
      const int64_t begin = one_in(3) ? below(rank(x)) : rank(x) - 1;
      parameters = element_count(slice(*x.shape, begin, rank(x)));
      attributes.set(attr::begin_norm_axis(begin));
    }
    std::vector inputs{x};
    if (!one_in(4))
      while (inputs.size() < (kind == RMSNorm ? 2 : 3)) inputs.push_back(fresh(f32, {parameters}));
    if (kind == RMSNorm) return builder_.op(kind, inputs, attributes);
    const bool stats = one_in(4);
    attributes.set(attr::keep_stats(stats)).set(attr::use_affine(inputs.size() > 1));
    return builder_.results(stats ? 3 : 1, kind, inputs, attributes)[0];
  }

  Tensor softmax(const Tensor& x) {
    if (rank(x) == 0) return x;
    const OpKind kind = pick({SoftMax, SoftMax, LogSoftmax});
    const size_t count = kind == SoftMax && one_in(6) ? 2 : 1;
    return builder_.results(count, kind, {x}, {attr::axis(axis_of(x))})[0];
  }

  // The point is a new input, as rounding could push a computed one across a jump in the slope.
  Tensor activation_gradient(const Tensor& x) {
    const std::vector inputs{fresh(x.type, *x.shape), x};
    const Attribute use_dst = attr::use_dst(one_in(2));
    switch (below(8)) {
      case 0:
        return builder_.op(ClampBackward, inputs, {attr::min(-0.25F), attr::max(0.5F), use_dst});
      case 1: return builder_.op(EluBackward, inputs, {attr::alpha(0.3F), use_dst});
      case 2:
        return builder_.op(HardSigmoidBackward, inputs, {attr::alpha(0.7F), attr::beta(0.5F)});
      case 3:
      case 4:
        return builder_.op(pick({ReLUBackward, SigmoidBackward, SqrtBackward, TanhBackward}),
                           inputs, {use_dst});
      default:
        return builder_.op(
            pick({AbsBackward, GELUBackward, HardSwishBackward, MishBackward, SoftPlusBackward}),
            inputs);
    }
  }

  Tensor training(const Tensor& x) {
    if (rank(x) < 2 || one_in(6))
      return builder_.results(1 + below(2), Dropout,
                              {x, fresh(s64, {}), fresh(s64, {}), fresh(f32, {})})[0];
    const Image image = as_image(x);
    const auto like_x = [&] { return fresh(x.type, *x.shape); };
    const auto vector = [&] { return fresh(f32, {image.channels}); };
    const auto slope = [&] {
      return fresh(x.type,
                   one_in(2) ? Dims{image.channels} : slice(*x.shape, below(rank(x) - 1), rank(x)));
    };
    const Attributes norm{image.format, attr::epsilon(1e-2F)};
    switch (below(7)) {
      case 0: return builder_.op(PReLU, {x, slope()}, {image.format});
      case 1: return builder_.results(2, PReLUBackward, {like_x(), slope(), x}, {image.format})[0];
      case 2: return builder_.op(BiasAddBackward, {x}, {image.format});
      case 3:
        return builder_.op(pick({SoftMaxBackward, LogSoftmaxBackward}), {x, like_x()},
                           {attr::axis(axis_of(x))});
      case 4:
        return builder_.results(5, BatchNormForwardTraining,
                                {x, vector(), vector(), vector(), vector()}, norm)[0];
      case 5:
        return builder_.results(pick({1, 3}), BatchNormTrainingBackward,
                                {like_x(), x, vector(), vector(), vector()}, norm)[0];
      default: {
        const int64_t begin = below(rank(x));
        const auto statistic = [&] { return fresh(f32, slice(*x.shape, 0, begin)); };
        return builder_.results(
            3, LayerNormBackward,
            {like_x(), x, statistic(), statistic(), fresh(f32, slice(*x.shape, begin, rank(x)))},
            {attr::begin_norm_axis(begin)})[0];
      }
    }
  }

  Tensor reduce(const Tensor& x) {
    if (rank(x) == 0) return x;
    Dims axes = shuffled_axes(rank(x));
    if (rank(x) > 1) axes.resize(one_in(2) ? 1 : 1 + below(rank(x)));
    const OpKind kind =
        pick({ReduceL1, ReduceL2, ReduceMax, ReduceMean, ReduceMin, ReduceSum,
              element_count(permuted(*x.shape, axes)) < 9 ? ReduceProd : ReduceMean});
    return builder_.op(kind, {x}, {attr::axes(axes), attr::keep_dims(one_in(2))});
  }

  Tensor reshape(const Tensor& x) {
    Dims shape = *x.shape;
    const int64_t axis = below(rank(x) + 1);
    if (axis + 1 < rank(x) && (rank(x) == 5 || one_in(2))) {
      shape[axis + 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else if (rank(x) < 5) {
      const int64_t factor = axis < rank(x) ? divisor_of(shape[axis]) : 1;
      if (axis < rank(x)) shape[axis] /= factor;
      shape.insert(shape.begin() + axis, factor);
    }
    return builder_.reshape(x, shape);
  }

  Tensor transpose(const Tensor& x) { return builder_.transpose(x, shuffled_axes(rank(x))); }

  Tensor concat(const Tensor& x) {
    if (rank(x) == 0) return x;
    const int64_t axis = below(rank(x));
    Dims shape = *x.shape;
    shape[axis] = below(4);
    std::vector parts{x, fresh(x.type, shape)};
    if (one_in(2)) parts.push_back(one_in(2) ? x : unary(x));
    if (one_in(2)) std::swap(parts[0], parts[1]);
    return builder_.concat(parts, axis);
  }

  Tensor convert(const Tensor& x) {
    if (type_ == f32 || one_in(3)) return builder_.op(Reorder, {x});
    return builder_.cast(x, x.type == f32 ? type_ : f32);
  }

  // Gives results strides of their own, or leaves their layout to Tenon.
  Graph with_varied_layouts(const Graph& dense) {
    std::map<Id, std::optional<Dims>> strides;
    Graph graph;
    for (Op op : dense.ops()) {
      for (Tensor& input : op.inputs)
        if (strides.contains(input.id)) input.strides = strides[input.id];
      for (Tensor& output : op.outputs)
        strides[output.id] = output.strides =
            one_in(4) ? std::nullopt : std::optional(strides_for(*output.shape));
      graph.add(std::move(op));
    }
    return graph;
  }

  std::mt19937 random_;
  Builder builder_;
  DataType type_ = f32;
  std::vector<Tensor> values_;
};

}  // namespace

Graph random_graph(unsigned seed) { return Generator(seed).generate(); }

}  // namespace tenon::test
