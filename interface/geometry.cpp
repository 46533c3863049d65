#include "interface/geometry.hpp"

#include <algorithm>
#include <span>

#include "interface/text.hpp"

namespace tenon {
namespace {

// Keeps all arithmetic on windows far from overflow.
constexpr int64_t max_window_value = int64_t{1} << 30;

// One value for each spatial axis. A missing or empty list means `usual` everywhere, and so do the
// longer lists of it that oneDNN Graph writes for defaults.
Dims per_axis(const Attributes& attributes, AttributeKey<Dims> key, size_t axes, int64_t usual,
              int64_t least) {
  Dims values = attributes.find(key.name) != nullptr ? attributes[key] : Dims{};
  if (values.empty() || values == Dims(max_rank, usual)) values.assign(axes, usual);
  if (values.size() != axes)
    fail(Status::invalid_shape, "expected ", axes, " ", key.name, ", found ", values);
  for (const int64_t value : values)
    if (value < least || value > max_window_value)
      fail(Status::invalid_shape, "expected ", key.name, " from ", least, " to 2^30, found ",
           values);
  return values;
}

bool rounds_up(const Attributes& attributes) {
  return attributes.find(attr::rounding_type.name) != nullptr &&
         attributes[attr::rounding_type] == "ceil";
}

// With no automatic padding and no output yet.
Window stated_window(const Attributes& attributes, size_t axes, const Dims& kernel) {
  if (kernel.size() != axes || std::ranges::min(kernel) < 1 ||
      std::ranges::max(kernel) > max_window_value)
    fail(Status::invalid_shape, "expected a kernel of ", axes, " extents from 1 to 2^30, found ",
         kernel);
  const auto pads = [&](AttributeKey<Dims> key, int64_t least) {
    return attributes[attr::auto_pad] == "None" ? per_axis(attributes, key, axes, 0, least)
                                                : Dims(axes, 0);
  };
  // A pool may stop short of the end of its image.
  const bool may_crop = attributes.find(attr::kernel.name) != nullptr && !rounds_up(attributes);
  return {.kernel = kernel,
          .strides = per_axis(attributes, attr::strides, axes, 1, 1),
          .dilations = per_axis(attributes, attr::dilations, axes, 1, 1),
          .pads_begin = pads(attr::pads_begin, 0),
          .pads_end = pads(attr::pads_end, may_crop ? -max_window_value : 0),
          .output = {}};
}

void share_padding(const Attributes& attributes, Window& window, size_t axis, int64_t wanted) {
  const int64_t total = std::max<int64_t>(wanted, 0);
  window.pads_begin[axis] =
      attributes[attr::auto_pad] == "SAME_UPPER" ? total / 2 : total - (total / 2);
  window.pads_end[axis] = total - window.pads_begin[axis];
}

Dims distinct_positive_axes(std::string_view name, const Dims& given, int64_t rank) {
  Dims axes;
  for (const int64_t axis : given) {
    axes.push_back(positive_axis(axis, rank));
    if (std::ranges::count(axes, axes.back()) > 1)
      fail(Status::invalid_shape, name, " ", given, " names an axis twice");
  }
  return axes;
}

}  // namespace

Dims channels_last_order(const Attributes& attributes, int64_t rank) {
  if (rank < 2) fail(Status::invalid_shape, "expected batch and channel axes, found rank ", rank);
  return moving_axis(rank, attributes[attr::data_format] == "NCX" ? 1 : rank - 1, rank - 1);
}

Dims kernel_first_order(const Attributes& attributes, int64_t rank) {
  if (attributes[attr::weights_format].starts_with('X')) return identity_order(rank);
  return joined(slice(identity_order(rank), 2, rank), {1, 0});
}

Dims channel_shape(const Attributes& attributes, int64_t rank, int64_t channels) {
  const bool channels_first = attributes[attr::data_format] == "NCX" && rank > 2;
  return joined({channels}, Dims(channels_first ? rank - 2 : 0, 1));
}

Dims slope_shape(const Attributes& attributes, const Dims& slope, int64_t rank) {
  const bool per_channel = attributes.find(attr::per_channel_broadcast.name) == nullptr ||
                           attributes[attr::per_channel_broadcast];
  return slope.size() == 1 && per_channel ? channel_shape(attributes, rank, slope[0]) : slope;
}

Window window_of(const Attributes& attributes, const Dims& space, const Dims& kernel) {
  const size_t axes = space.size();
  Window window = stated_window(attributes, axes, kernel);
  for (size_t i = 0; i < axes; ++i) {
    const int64_t stride = window.strides[i];
    if (attributes[attr::auto_pad].starts_with("SAME")) {
      const int64_t needed = ((ceil_div(space[i], stride) - 1) * stride) + window.reach(i);
      share_padding(attributes, window, i, needed - space[i]);
    }
    const int64_t room = space[i] + window.pads_begin[i] + window.pads_end[i] - window.reach(i);
    if (room < 0 && space[i] > 0)
      fail(Status::invalid_shape, "kernel ", kernel, " does not fit the padded input ", space);
    window.output.push_back(
        room < 0 ? 0 : 1 + (rounds_up(attributes) ? ceil_div(room, stride) : room / stride));
    window.pads_end[i] = std::max<int64_t>(window.pads_end[i], 0);
  }
  return window;
}

Window transposed_window_of(const Attributes& attributes, const Dims& space, const Dims& kernel) {
  Window window = stated_window(attributes, space.size(), kernel);
  const Dims extra = per_axis(attributes, attr::output_padding, space.size(), 0, 0);
  for (size_t i = 0; i < space.size(); ++i) {
    if (attributes[attr::auto_pad].starts_with("SAME"))
      share_padding(attributes, window, i, window.reach(i) - window.strides[i]);
    const int64_t extent = element_count({space[i], window.strides[i]}) - window.strides[i] +
                           window.reach(i) + extra[i] - window.pads_begin[i] - window.pads_end[i];
    if (extent < 0 && space[i] > 0)
      fail(Status::invalid_shape, "the padding is more than all that kernel ", kernel, " makes of ",
           space);
    window.output.push_back(space[i] > 0 ? extent : 0);
  }
  return window;
}

Dims transpose_order(const Attributes& attributes, int64_t rank) {
  Dims order = attributes[attr::order];
  if (order.empty())
    for (int64_t axis = rank - 1; axis >= 0; --axis) order.push_back(axis);
  if (rank_of(order) != rank)
    fail(Status::invalid_shape, "expected an order of ", rank, " axes, found ", order);
  return distinct_positive_axes("order", order, rank);
}

Dims quantization_shape(const Attributes& attributes, const Dims& source) {
  Dims shape(source.size(), 1);
  if (attributes[attr::qtype] == "per_channel") {
    const int64_t axis = positive_axis(attributes[attr::axis], rank_of(source));
    shape[axis] = source[axis];
  } else if (attributes[attr::qtype] == "per_row") {
    shape = source;
    shape[positive_axis(attributes[attr::axis], rank_of(source))] = 1;
  } else if (attributes[attr::qtype] == "per_group") {
    const Dims& group = attributes[attr::group_shape];
    if (!std::ranges::equal(source, group, [](int64_t extent, int64_t size) {
          return size > 0 && extent % size == 0;
        }))
      fail(Status::invalid_shape, "group_shape ", group, " does not divide ", source);
    std::ranges::transform(source, group, shape.begin(), std::divides());
  }
  return shape;
}

Dims reduced_axes(const Attributes& attributes, int64_t rank) {
  Dims axes = distinct_positive_axes("axes", attributes[attr::axes], rank);
  std::ranges::sort(axes);
  return axes;
}

Cut cut_of(const Attributes& attributes, const Dims& shape) {
  const int64_t axis = positive_axis(attributes[attr::axis], rank_of(shape));
  const auto bounded = [extent = shape[axis]](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + extent : at, 0, extent);
  };
  const int64_t start = bounded(attributes[attr::start]);
  const int64_t stop = bounded(attributes[attr::stop]);
  if (stop <= start) return {axis, 0, 0};
  return {axis, start, ((stop - start - 1) / attributes[attr::step]) + 1};
}

Dims gathered_shape(const std::vector<Dims>& inputs, int64_t axis) {
  const Dims& source = inputs[0];
  const int64_t axes = std::ssize(inputs) - 1;
  if (axis > rank_of(source) - axes)
    fail(Status::invalid_shape, "cannot index ", axes, " axes of ", source, " from ", axis);
  Dims picks;
  for (const Dims& indices : std::span(inputs).subspan(1)) {
    const std::optional<Dims> both = broadcast(picks, indices);
    if (!both)
      fail(Status::invalid_shape, "indices ", picks, " and ", indices, " do not broadcast");
    picks = *both;
  }
  return joined(joined(slice(source, 0, axis), picks), slice(source, axis + axes, rank_of(source)));
}

void refuse_index(int64_t index, int64_t extent) {
  fail(Status::invalid_index, "index ", index, " is out of range for an axis of extent ", extent);
}

}  // namespace tenon
