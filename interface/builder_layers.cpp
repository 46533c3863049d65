// Layers that are no ops of their own, as fusion makes one kernel of their parts.

#include <span>

#include "interface/dims.hpp"
#include "interface/text.hpp"
#include "tenon/builder.hpp"

namespace tenon {
namespace {

using Tensor = Builder::Tensor;

const Dims& known_shape(std::string_view layer, const Tensor& tensor) {
  if (!tensor.has_full_shape())
    fail(Status::invalid_shape, layer, " needs the full shape of ", to_string(tensor));
  return *tensor.shape;
}

// Half floats are rounded only at the end.
DataType working_type(DataType type) {
  return type == DataType::bf16 || type == DataType::f16 ? DataType::f32 : type;
}

}  // namespace

Tensor Builder::inner_product(const Tensor& x, const Tensor& weights,
                              const std::optional<Tensor>& bias) {
  const Dims& shape = known_shape("inner_product", weights);
  const auto fits = [](int64_t found, int64_t wanted) {
    return found == wanted || found == unknown_dim;
  };
  if (shape.size() < 2 || !x.shape || x.shape->size() != shape.size() ||
      !std::ranges::equal(std::span(*x.shape).subspan(1), std::span(shape).subspan(1), fits))
    fail(Status::invalid_shape, "inner_product needs samples shaped like the rows of weights ",
         shape, ", found ", to_string(x));
  const int64_t terms = element_count(slice(shape, 1, rank_of(shape)));
  const auto rows = [&](const Tensor& tensor) {
    return shape.size() == 2 ? tensor : reshape(tensor, {tensor.shape->front(), terms});
  };
  const Tensor samples = rows(x);
  return matmul(samples, rows(weights), bias, {attr::transpose_b(true)});
}

Tensor Builder::sum(const std::vector<Tensor>& parts, const std::vector<float>& scales) {
  if (parts.empty() || (!scales.empty() && scales.size() != parts.size()))
    fail(Status::invalid_argument, "sum needs parts, and a scale for each or none; found ",
         parts.size(), " parts and ", scales.size(), " scales");
  const DataType type = parts[0].type;
  const DataType working = parts.size() == 1 ? type : working_type(type);
  const auto term = [&](size_t i) {
    if (scales.empty() || scales[i] == 1) return parts[i];
    return op(OpKind::Multiply, {parts[i], op(OpKind::Constant, {}, {attr::value(scales[i])})}, {},
              working);
  };
  Tensor total = term(0);
  for (size_t i = 1; i < parts.size(); ++i)
    total = op(OpKind::Add, {total, term(i)}, {}, i + 1 == parts.size() ? type : working);
  return total;
}

Tensor Builder::scale_shift(const Tensor& x, const Tensor& scale, const Tensor& shift,
                            int64_t axis) {
  if (!x.shape) fail(Status::invalid_shape, "scale_shift needs the rank of ", to_string(x));
  axis = positive_axis(axis, rank_of(*x.shape));
  const int64_t extent = (*x.shape)[axis];
  const auto on_axis = [&](const Tensor& vector) {
    Dims shape = known_shape("scale_shift", vector);
    if (shape.size() != 1 || (shape[0] != extent && extent != unknown_dim))
      fail(Status::invalid_shape, "scale_shift needs vectors of length ", extent, ", found ",
           shape);
    shape.resize(x.shape->size() - axis, 1);
    return shape.size() == 1 ? vector : reshape(vector, shape);
  };
  const Tensor scaled = op(OpKind::Multiply, {x, on_axis(scale)}, {}, working_type(x.type));
  return op(OpKind::Add, {scaled, on_axis(shift)}, {}, x.type);
}

Tensor Builder::channel_shuffle(const Tensor& x, int64_t groups, int64_t axis) {
  const Dims& shape = known_shape("channel_shuffle", x);
  axis = positive_axis(axis, rank_of(shape));
  if (groups < 1 || shape[axis] % groups != 0)
    fail(Status::invalid_shape, groups, " groups do not divide ", shape[axis], " channels");
  Dims split = shape;
  split[axis] /= groups;
  split.insert(split.begin() + axis, groups);
  return reshape(transpose(reshape(x, split), moving_axis(rank_of(split), axis, axis + 1)), shape);
}

}  // namespace tenon
