#include "kernels/reference/images.hpp"

#include <cmath>
#include <limits>

#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

// One channel of one image.
struct Plane {
  const double* data;
  int64_t height;
  int64_t width;
  int64_t step;

  double at(double y, double x) const {
    return data[((static_cast<int64_t>(y) * width) + static_cast<int64_t>(x)) * step];
  }
};

// Position `index` of `count` along one side of a box.
struct Share {
  double from;
  double to;
  double index;
  double count;

  double pixels() const { return std::max(std::round(to) - std::round(from) + 1, 1.0); }
  int64_t begin() const {
    return std::llround(std::round(from) + std::floor(index * pixels() / count));
  }
  int64_t end() const {
    return std::llround(std::round(from) + std::ceil((index + 1) * pixels() / count));
  }
  double fraction() const {
    return count == 1 ? (from + to) / 2
                      : ((from * (count - 1 - index)) + (to * index)) / (count - 1);
  }
};

double largest_in(const Plane& plane, const Share& rows, const Share& columns) {
  std::optional<double> largest;
  for (int64_t y = std::max<int64_t>(rows.begin(), 0); y < std::min(rows.end(), plane.height); ++y)
    for (int64_t x = std::max<int64_t>(columns.begin(), 0);
         x < std::min(columns.end(), plane.width); ++x)
      largest = compute(ir::Fn::max, largest.value_or(-std::numeric_limits<double>::infinity()),
                        plane.at(static_cast<double>(y), static_cast<double>(x)));
  return largest.value_or(0);
}

double sample_of(const Plane& plane, const Share& rows, const Share& columns) {
  if (std::min(rows.fraction(), columns.fraction()) < 0 ||
      std::max(rows.fraction(), columns.fraction()) > 1)
    return 0;
  const double y = rows.fraction() * static_cast<double>(plane.height - 1);
  const double x = columns.fraction() * static_cast<double>(plane.width - 1);
  double sum = 0;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      const double weight = (1 - std::abs(y - row)) * (1 - std::abs(x - column));
      if (weight > 0) sum += weight * plane.at(row, column);
    }
  }
  return sum;
}

// The mean over each element's window or, if `holding`, over the windows that hold the element.
Array window_mean(const SpecCall& op, Array values, bool holding = false) {
  const Dims order = channels_last_order(op.attributes, values.rank());
  const Dims axes =
      op[attr::mode] == "across_channels" ? Dims{order.back()} : tenon::slice(order, 1, -1);
  const int64_t size = op[attr::size];
  const int64_t before = holding ? (size - 1) / 2 : size / 2;
  for (const int64_t axis : axes) {
    const int64_t stride = dense_strides(values.shape)[axis];
    Array means(values.shape);
    for (int64_t i = 0; i < values.size(); ++i) {
      const int64_t at = i / stride % values.shape[axis];
      for (int64_t other = std::max<int64_t>(at - before, 0);
           other < std::min(at + (size - before), values.shape[axis]); ++other)
        means.data[i] += values.data[i + ((other - at) * stride)] / static_cast<double>(size);
    }
    values = std::move(means);
  }
  return values;
}

Array base_to_the(const SpecCall& op, double exponent) {
  return map(window_mean(op, compute(ir::Fn::square, {op[0]})),
             [exponent, alpha = op[attr::alpha], offset = op[attr::offset]](double mean) {
               return std::pow(offset + (alpha * mean), exponent);
             });
}

Array times(const Array& a, const Array& b) { return compute(ir::Fn::mul, {a, b}); }

}  // namespace

Array roi_pool(const Array& image, const Array& boxes, const ir::RoiPool& op, const Dims& shape) {
  Array result(shape);
  if (image.size() == 0) return result;
  const int64_t channels = shape[3];
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t bin = i / channels;
    const double* box = &boxes.data[bin / (shape[1] * shape[2]) * 5];
    const auto corner = [&](int at) { return round_to(DataType::f32, box[at] * op.scale); };
    bool valid =
        box[0] >= 0 && box[0] < static_cast<double>(image.shape[0]) && box[0] == std::floor(box[0]);
    for (const int at : {1, 2, 3, 4}) valid = valid && std::abs(corner(at)) <= 0x1p30;
    if (!valid) continue;
    const int64_t first = static_cast<int64_t>(box[0]) * (image.size() / image.shape[0]);
    const Plane plane{&image.data[first + (i % channels)], image.shape[1], image.shape[2],
                      channels};
    const auto share = [&](int at, int64_t index, int64_t count) {
      return Share{corner(at), corner(at + 2), static_cast<double>(index % count),
                   static_cast<double>(count)};
    };
    result.data[i] = (op.bilinear ? sample_of : largest_in)(
        plane, share(2, bin / shape[2], shape[1]), share(1, bin, shape[2]));
  }
  return result;
}

// Less the padding value, the image is padded with zeros.
Array binary_convolve(const Array& image, const Array& weights, const ir::BinaryConvolution& op,
                      const Dims& space) {
  const Array signs = map(weights, [](double bit) { return (2 * bit) - 1; });
  const Array lowered = map(image, [&](double bit) { return (2 * bit) - 1 - op.padding; });
  const Array totals = along(ir::Fn::sum, signs, identity_order(signs.rank() - 1));
  return map(convolve(lowered, signs, op.window, 1, space), totals,
             [&](double sum, double total) { return sum + (op.padding * total); });
}

std::vector<Array> local_response(const SpecCall& op) {
  return {times(op[0], base_to_the(op, -op[attr::beta]))};
}

std::vector<Array> local_response_backward(const SpecCall& op) {
  const double beta = op[attr::beta];
  const Array shared =
      window_mean(op, times(times(op[0], op[1]), base_to_the(op, -beta - 1)), true);
  return {map(times(op[1], base_to_the(op, -beta)), times(op[0], shared),
              [factor = 2 * beta * op[attr::alpha]](double own, double others) {
                return own - (factor * others);
              })};
}

}  // namespace tenon::reference
