// Ops on images that have no sliding weights.

#include "interface/schemas/families.hpp"

namespace tenon::schema {
namespace {

Shapes infer_roi_pool(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], 4, 4);
  expect_rank("boxes", inputs[1], 2, 2);
  expect_shape("boxes", inputs[1], {inputs[1][0], 5});
  const Dims& sizes = attributes[attr::sizes];
  if (sizes.size() != 2 || std::ranges::min(sizes) < 1)
    fail(Status::invalid_shape, "expected sizes to be a positive height and width, found ", sizes);
  const Dims order = channels_last_order(attributes, 4);
  return {permuted({inputs[1][0], sizes[0], sizes[1], inputs[0][order.back()]}, inverse(order))};
}

Shapes infer_binarize(const Attributes& attributes, const Shapes& inputs) {
  const Dims& src = inputs[0];
  expect_rank("src", src, 2, 5);
  expect_shape("thresholds", inputs[1],
               {src[channels_last_order(attributes, rank_of(src)).back()]});
  return {src};
}

Shapes infer_lrn(const Attributes& attributes, const Shapes& inputs) {
  expect_rank("src", inputs[0], attributes[attr::mode] == "across_channels" ? 2 : 3, 5);
  if (inputs.size() > 1) expect_shape("diff_dst", inputs[1], inputs[0]);
  return {inputs[0]};
}

void check_lrn(const Op& op) {
  if (op.attributes[attr::size] < 1)
    fail(Status::invalid_op, "expected a positive size, found ", op.attributes[attr::size]);
}

}  // namespace

std::vector<Schema> images() {
  const std::vector<AttributeSchema> neighbourhood{
      required(attr::size),
      {attr::alpha(1e-4F)},
      {attr::beta(0.75F)},
      {attr::offset(1)},
      choice(attr::mode, {"across_channels", "within_channel"}),
      data_format()};
  return {
      {ROIPool,
       "An image of `sizes` for each row (batch index, x1, y1, x2, y2) of `boxes`, whose corners "
       "are multiplied by `scale`. `max` rounds them to pixels, spans at least one, and gives the "
       "largest element of each bin, or 0 outside the image. `bilinear` takes 0 and 1 as the first "
       "and last pixel, and samples evenly from corner to corner, or once in the middle; samples "
       "outside are 0. A box gives zeros if its index names no image, or if a scaled corner is NaN "
       "or past 2^30",
       {port("src"), port("boxes", floats(), untied)},
       {port("dst")},
       {required(attr::sizes),
        {attr::scale(1)},
        choice(attr::mode, {"max", "bilinear"}),
        data_format()},
       infer_roi_pool},
      {Binarize,
       "1 where an element is above its channel's threshold, else 0",
       {port("src"), parameter("thresholds")},
       {port("dst", {u1}, untied)},
       {data_format()},
       infer_binarize},
      {LRN,
       "`x / (offset + alpha * m)^beta`, where `m` is the mean square over `size` channels, or "
       "over `size` positions on each spatial axis. The window starts `size / 2` before `x`, and "
       "counts what lies outside as zeros",
       {port("src")},
       {port("dst")},
       neighbourhood,
       infer_lrn,
       check_lrn},
      {LRNBackward,
       "The gradient of an LRN's `src`",
       {port("src"), port("diff_dst")},
       {port("diff_src")},
       neighbourhood,
       infer_lrn,
       check_lrn},
  };
}

}  // namespace tenon::schema
