#include "interface/geometry.hpp"

#include "interface/text.hpp"

namespace tenon {
namespace {

// Keeps all arithmetic on windows far from overflow.
constexpr int64_t max_window_value = int64_t{1} << 30;

// One value for each spatial axis. A missing or empty list means `least` everywhere, and so do the
// longer lists of it that oneDNN Graph writes for defaults.
Dims per_axis(const Attributes& attributes, AttributeKey<Dims> key, size_t axes, int64_t least) {
  Dims values = attributes.find(key.name) != nullptr ? attributes[key] : Dims{};
  if (values.empty() || values == Dims(max_rank, least)) values.assign(axes, least);
  if (values.size() != axes)
    fail(Status::invalid_shape, "expected ", axes, " ", key.name, ", found ", values);
  for (const int64_t value : values)
    if (value < least || value > max_window_value)
      fail(Status::invalid_shape, "expected ", key.name, " from ", least, " to 2^30, found ",
           values);
  return values;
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

Window window_of(const Attributes& attributes, const Dims& space, const Dims& kernel) {
  const size_t axes = space.size();
  if (kernel.size() != axes || std::ranges::min(kernel) < 1 ||
      std::ranges::max(kernel) > max_window_value)
    fail(Status::invalid_shape, "expected a kernel of ", axes, " extents from 1 to 2^30, found ",
         kernel);
  const std::string& auto_pad = attributes[attr::auto_pad];
  const auto pads = [&](AttributeKey<Dims> key) {
    return auto_pad == "None" ? per_axis(attributes, key, axes, 0) : Dims(axes, 0);
  };
  Window window{.kernel = kernel,
                .strides = per_axis(attributes, attr::strides, axes, 1),
                .dilations = per_axis(attributes, attr::dilations, axes, 1),
                .pads_begin = pads(attr::pads_begin),
                .pads_end = pads(attr::pads_end),
                .output = {}};
  const bool round_up = attributes.find(attr::rounding_type.name) != nullptr &&
                        attributes[attr::rounding_type] == "ceil";
  for (size_t i = 0; i < axes; ++i) {
    const int64_t stride = window.strides[i];
    if (auto_pad.starts_with("SAME")) {
      const int64_t needed = ((ceil_div(space[i], stride) - 1) * stride) + window.reach(i);
      const int64_t total = std::max<int64_t>(needed - space[i], 0);
      window.pads_begin[i] = auto_pad == "SAME_UPPER" ? total / 2 : total - (total / 2);
      window.pads_end[i] = total - window.pads_begin[i];
    }
    const int64_t room = space[i] + window.pads_begin[i] + window.pads_end[i] - window.reach(i);
    if (room < 0 && space[i] > 0)
      fail(Status::invalid_shape, "kernel ", kernel, " does not fit the padded input ", space);
    window.output.push_back(room < 0 ? 0 : 1 + (round_up ? ceil_div(room, stride) : room / stride));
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

}  // namespace tenon
