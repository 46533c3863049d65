// Moves on images that have no weights: pools, resizing and local norms.

#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

Tensor pool_gradient(Draft& d, const Tensor& x) {
  if (!has_windows(x)) return x;
  const bool average = d.one_in(2);
  auto [kernel, attributes] = window_over(d, d.as_image(x), !average);
  attributes.set(attr::kernel(kernel));
  if (average) attributes.set(attr::exclude_pad(d.one_in(2)));
  const Tensor gradient = gradient_of(d, average ? AvgPool : MaxPool, {x}, attributes);
  // The largest element is sought in an input, as rounding could change which one it is.
  return d.add(x, average
                      ? d.op(AvgPoolBackward, {gradient}, attributes.set(attr::src_shape(*x.shape)))
                      : d.op(MaxPoolBackward, {d.fresh(x.type, *x.shape), gradient}, attributes));
}

Tensor interpolate(Draft& d, const Tensor& x) {
  if (!has_windows(x)) return x;
  const Image image = d.as_image(x);
  Dims sizes = image.space;
  for (int64_t& size : sizes) size = d.one_in(3) ? 2 * size : 1 + d.below(2 * size);
  const Attributes attributes{
      image.format(), attr::sizes(sizes), attr::mode(d.pick({"nearest", "linear"})),
      attr::coordinate_transformation_mode(d.pick({"half_pixel", "align_corners"}))};
  const Tensor y = d.op(Interpolate, {x}, attributes);
  return d.one_in(2) ? y : d.op(InterpolateBackward, {x, y}, attributes);
}

Tensor local_norm(Draft& d, const Tensor& x) {
  if (rank(x) < 2 || rank(x) > 5) return x;
  const Attributes attributes{
      d.as_image(x).format(),
      attr::size(1 + d.below(5)),
      attr::alpha(d.pick({1e-4F, 0.5F, 2.0F})),
      attr::beta(d.pick({0.75F, 0.5F, 1.0F, 0.3F})),
      attr::offset(d.pick({1.0F, 2.0F})),
      attr::mode(rank(x) > 2 && d.one_in(3) ? "within_channel" : "across_channels")};
  return d.one_in(2) ? d.op(LRN, {x}, attributes)
                     : d.op(LRNBackward, {x, d.fresh(x.type, *x.shape)}, attributes);
}

Tensor roi_pool(Draft& d, const Tensor& x) {
  const Tensor image =
      rank(x) == 4 ? x : d.variable(x.type, Draft::within(1000, {2, d.extent(), 9, d.extent()}));
  const Tensor boxes = d.fresh(d.one_in(4) ? x.type : f32, {d.strays(12) ? 0 : 1 + d.below(4), 5});
  return d.op(
      ROIPool, {image, boxes},
      {d.as_image(image).format(), attr::sizes({1 + d.below(4), 1 + d.below(4)}),
       attr::scale(d.pick({1.0F, 0.5F, 0.0625F})), attr::mode(d.pick({"max", "bilinear"}))});
}

}  // namespace

bool has_windows(const Tensor& x) {
  return rank(x) >= 3 && rank(x) <= 5 && element_count(slice(*x.shape, 1, rank(x))) > 0;
}

Sliding window_over(Draft& d, const Image& image, bool dilated) {
  Dims kernel, dilations, strides, begin, end;
  for (const int64_t size : image.space) {
    const int64_t taps =
        std::min(1 + d.below(image.space.size() < 3 && d.one_in(6) ? 7 : 3), size + 1);
    kernel.push_back(taps);
    dilations.push_back(dilated && size >= 2 * taps && d.one_in(4) ? 2 : 1);
    strides.push_back(d.pick({1, 1, 1, 2, 2, 3}));
    // Some windows lie wholly in the padding.
    begin.push_back(d.strays(20) ? taps : d.below(taps));
    end.push_back(taps > size ? 1 : d.below(taps));
  }
  Attributes attributes{image.format(), attr::strides(strides), attr::pads_begin(begin),
                        attr::pads_end(end)};
  if (d.one_in(6)) attributes.set(attr::auto_pad(d.pick({"SAME_UPPER", "SAME_LOWER"})));
  if (dilated) attributes.set(attr::dilations(dilations));
  return {kernel, attributes};
}

Tensor pool(Draft& d, const Tensor& x) {
  if (!has_windows(x)) return x;
  const bool average = d.one_in(2);
  const Image image = d.as_image(x);
  if (d.one_in(8)) return d.avg_pool(x, image.space, {image.format()});
  auto [kernel, attributes] = window_over(d, image, !average);
  if (d.one_in(4)) attributes.set(attr::rounding_type("ceil"));
  const Tensor source = d.strays(8) ? padded(d, x, image, 0) : x;
  return average ? d.avg_pool(source, kernel, attributes.set(attr::exclude_pad(d.one_in(2))))
                 : d.max_pool(source, kernel, attributes);
}

Tensor padded(Draft& d, const Tensor& x, const Image& image, float value) {
  const auto counts = [&] {
    Image pads{image.channels_last, d.strays(16) ? 1 : 0, image.space, 0};
    for (int64_t& count : pads.space) count = d.below(3);
    return pads.shape();
  };
  const Dims begin = counts();
  return d.pad(x, begin, counts(), d.strays(6) ? value + 1 : value);
}

Tensor gradient_of(Draft& d, OpKind kind, const std::vector<Tensor>& inputs,
                   const Attributes& attributes) {
  Builder aside;
  std::vector<Tensor> copies;
  for (const Tensor& input : inputs) copies.push_back(aside.input(input.type, *input.shape));
  return d.fresh(inputs[0].type, *aside.op(kind, copies, attributes).shape);
}

std::span<const Move> image_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {pool, MaxPool, 8},
      {pool_gradient, MaxPoolBackward, 3},
      {interpolate, Interpolate, 3},
      {local_norm, LRN, 2},
      {roi_pool, ROIPool, 1},
  });
  return moves;
}

}  // namespace tenon::test::generator
