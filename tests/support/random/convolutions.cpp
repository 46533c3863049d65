// Convolutions of floats and of bits, their gradients, and the blocks that are made of them.

#include <algorithm>
#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

Tensor convolution(Draft& d, const Tensor& x) {
  if (!has_windows(x)) return x;
  Image image = d.as_image(x);
  const auto [shape, outputs, axis, attributes] =
      filter_over(d, image, false, d.divisor_of(image.channels));
  Tensor source = x;
  while (d.one_in(4)) source = padded(d, source, image, 0);
  const Tensor weights = d.fresh(x.type, shape);
  const Tensor y = d.convolution(source, weights, d.maybe_bias(x.type, outputs), attributes);
  image.channels = outputs;
  return d.one_in(3) ? per_channel(d, y, image) : y;
}

Tensor conv_transpose(Draft& d, const Tensor& x) {
  if (!has_windows(x) || elements(x) > d.most_elements() / 3) return x;
  Image image = d.as_image(x);
  auto [weights, outputs, axis, attributes] =
      filter_over(d, image, true, d.divisor_of(image.channels));
  if (d.one_in(3)) attributes.set(attr::output_padding(Dims(rank(x) - 2, 1)));
  std::vector inputs{x, d.fresh(x.type, weights)};
  if (d.one_in(2)) inputs.push_back(d.fresh(x.type, {outputs}));
  const Tensor y = d.op(ConvTranspose, inputs, attributes);
  image.channels = outputs;
  return d.one_in(4) ? per_channel(d, y, image) : y;
}

Tensor convolution_gradient(Draft& d, const Tensor& x) {
  if (!has_windows(x) || elements(x) > d.most_elements() / 3) return x;
  const bool transposed = d.one_in(2);
  const Image image = d.as_image(x);
  auto [shape, outputs, axis, attributes] =
      filter_over(d, image, transposed, d.divisor_of(image.channels));
  const Tensor weights = d.fresh(x.type, shape);
  const Tensor gradient =
      gradient_of(d, transposed ? ConvTranspose : Convolution, {x, weights}, attributes);
  if (d.one_in(2))
    return d.op(transposed ? ConvTransposeBackwardWeights : ConvolutionBackwardWeights,
                {x, gradient}, attributes.set(attr::weights_shape(shape)));
  if (!transposed) attributes.set(attr::dst_shape(*x.shape));
  return d.add(x, d.op(transposed ? ConvTransposeBackwardData : ConvolutionBackwardData,
                       {gradient, weights}, attributes));
}

Tensor binary_convolution(Draft& d, const Tensor& x) {
  if (x.type != u1 && !is_float(x.type)) return x;
  const Tensor source =
      has_windows(x) ? x : d.variable(x.type, {1, 1 + d.below(9), 5, d.pick({7, 32, 33, 70})});
  const Image image = d.as_image(source);
  Tensor bits = x.type == u1
                    ? source
                    : d.op(Binarize, {source, d.fresh(f32, {image.channels})}, {image.format()});
  if (x.type != u1 && d.one_in(6)) return bits;
  const Filter filter = filter_over(d, image, false, 1);
  Attributes attributes{attr::value(d.pick({0.0F, 1.0F, -1.0F, 0.5F}))};
  for (const auto& [name, value] : filter.attributes)
    if (name != attr::groups.name) attributes.set({name, value});
  const DataType type = x.type == u1 ? f32 : x.type;
  std::vector inputs{bits, d.fresh(u1, filter.weights)};
  if (d.one_in(2)) inputs.push_back(d.fresh(type, {filter.outputs}));
  return epilogue(d, d.op(BinaryConvolution, inputs, attributes, type));
}

// A square filter that keeps the size of the image, unless the draft strays.
Tensor layer(Draft& d, const Tensor& x, bool channels_last, int64_t side, int64_t outputs,
             int64_t groups = 1, int64_t stride = 1) {
  Image image{channels_last, 0, {}, outputs};
  const int64_t channels = (*x.shape)[channels_last ? 3 : 1];
  const auto around = [&](int64_t usual) {
    return Dims{usual + (d.strays(16) ? 1 : 0), usual + (d.strays(16) ? 1 : 0)};
  };
  const Tensor weights = d.weights(x.type, {side, side, channels / groups, outputs});
  const int64_t pad = d.one_in(6) ? 0 : side / 2;
  const Attributes attributes{image.format(),
                              attr::groups(groups),
                              attr::strides(around(stride)),
                              attr::dilations(around(1)),
                              attr::pads_begin(around(pad)),
                              attr::pads_end(around(pad))};
  Tensor y = d.convolution(x, weights, d.maybe_bias(x.type, outputs), attributes);
  if (d.one_in(3)) return d.clamp(d.one_in(2) ? per_channel(d, y, image) : y, 0, 6);
  if (d.one_in(2)) return y;
  const Tensor result = epilogue(d, y);
  return result.shape == y.shape ? result : y;
}

// Large images cost more than all else, so they are seldom made but as a graph's first move.
bool has_time(Draft& d) { return d.values.size() == 1 || d.one_in(8); }

// Around the sizes at which Winograd's transforms pay.
Tensor three_by_three(Draft& d, const Tensor& x) {
  if (!has_time(d)) return x;
  const Image image{!d.one_in(4),
                    d.pick({1, 1, 2}),
                    {3 + d.below(11), 3 + d.below(11)},
                    d.pick({3, 16, 24, 32, 33, 48})};
  return layer(d, d.variable(x.type, image.shape()), image.channels_last, 3,
               d.pick({16, 17, 32, 48}));
}

// Around the sizes at which the wide images leave an L2 cache of 512 KB, and seldom one of 2 MB.
Tensor inverted_residual(Draft& d, const Tensor& x) {
  if (!has_time(d)) return x;
  const int64_t wide = d.pick({16, 24, 33, 64});
  Image image{!d.one_in(5), d.pick({1, 1, 2}), {7 + d.below(20), 0}, d.pick({3, 4, 8})};
  const int64_t room = d.one_in(10) ? 66000 : d.pick({2000, 16500, 16500});
  image.space[1] = ceil_div(room, image.batch * image.space[0] * wide) + 2;
  const bool expands = !d.one_in(4);
  if (!expands) image.channels = wide;
  const Tensor source = d.variable(x.type, image.shape());
  Tensor y = expands ? layer(d, source, image.channels_last, 1, wide) : source;
  y = layer(d, y, image.channels_last, d.pick({3, 3, 3, 5, 2}), d.strays(10) ? 2 * wide : wide,
            wide, d.pick({1, 1, 2}));
  if (expands && d.one_in(5)) return y;
  y = layer(d, y, image.channels_last, 1, expands ? image.channels : 5);
  return y.shape == source.shape ? d.add(y, source) : y;
}

// Around the size at which channels-first planes are multiplied where they lie.
Tensor pointwise_on_planes(Draft& d, const Tensor& x) {
  const Image image{
      false, d.pick({1, 2}), {d.pick({8, 11, 16}), d.pick({15, 16, 17})}, 1 + d.below(12)};
  return d.output(layer(d, d.variable(x.type, image.shape()), false, 1, 1 + d.below(9)));
}

// Branches that may write straight into their concatenation.
Tensor inception(Draft& d, const Tensor& x) {
  const bool channels_last = !d.one_in(4);
  const Image image{
      channels_last, d.pick({1, 2}), {2 + d.below(4), 2 + d.below(4)}, d.pick({3, 16, 20})};
  const Tensor source = d.variable(x.type, image.shape());
  std::vector<Tensor> parts;
  for (int64_t count = 2 + d.below(2); count > 0; --count) {
    const Tensor part = d.one_in(3) ? unary(d, source)
                                    : layer(d, source, channels_last, 1, d.pick({4, 16, 17, 32}));
    parts.push_back(d.strays(8) ? source : part);
  }
  return d.concat(parts, channels_last ? 3 : 1);
}

}  // namespace

Filter filter_over(Draft& d, const Image& image, bool transposed, int64_t groups) {
  auto [kernel, attributes] = window_over(d, image, true);
  const int64_t pixels = std::max<int64_t>(image.batch * element_count(image.space), 1);
  const int64_t each = std::min(1 + d.below(groups > 4 ? d.pick({2, 9}) : 33),
                                1 + (2 * d.most_elements() / pixels / groups));
  const int64_t outputs = image.channels < 70 && d.one_in(3) ? image.channels : groups * each;
  const Dims channels =
      transposed ? Dims{outputs / groups, image.channels} : Dims{image.channels / groups, outputs};
  const bool kernel_first = d.one_in(2);
  std::string format = transposed ? "XOI" : "XIO";
  if (!kernel_first) std::ranges::reverse(format);
  attributes.set(attr::groups(groups)).set(attr::weights_format(format));
  if (transposed) attributes.set(attr::pads_end({}));
  const int64_t back = transposed ? 1 : 0;
  return {kernel_first ? joined(kernel, channels) : joined({channels[1], channels[0]}, kernel),
          outputs, kernel_first ? rank_of(kernel) + 1 - back : back, attributes};
}

std::span<const Move> convolution_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {convolution, ConvTranspose, 12},
      {conv_transpose, ConvTranspose, 3},
      {convolution_gradient, ConvTranspose, 5},
      {binary_convolution, Reorder, 2},
      {three_by_three, ConvTranspose, 2},
      {inverted_residual, ConvTranspose, 2},
      {pointwise_on_planes, ConvTranspose, 1},
      {inception, ConvTranspose, 1},
  });
  return moves;
}

}  // namespace tenon::test::generator
